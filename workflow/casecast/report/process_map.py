"""A map of the process, shaded by how hard the step after each activity is to predict.

Activities stand in one column, in the order that lets most cases flow straight down. Steps that
skip ahead bend round on the right and steps back on the left, so that no arrow crosses a box.
"""

import math
from dataclasses import dataclass

import polars as pl
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from casecast.logs.schema import ACTIVITY, CASE, END
from casecast.report import wording
from casecast.report.charts import MUTED, Chart, canvas

ACTIVITIES = 14
"""The most that the map shows."""
RARE = 0.005
"""An activity with less than this share of the events of the commonest is left out."""
SHADES = {0.9: "#f1f5f9", 0.75: "#fde9c8", 0.5: "#f9c273", 0.0: "#ee8f4a"}
"""The colour for accuracies from each bound upwards. They darken, so they also work in grey."""

# In points.
_WIDTH, _BOX_WIDTH, _BOX_HEIGHT, _PITCH = 320, 184, 32, 46
_TERMINAL_HEIGHT, _NAME_WIDTH = 18, 142


@dataclass(frozen=True)
class Flow:
    activities: list[str]
    """From top to bottom."""
    steps: dict[tuple[int, int], int]
    """How often one activity directly follows another, by their places.

    The start of a case is the place before the first activity, and its end the one after the last.
    """
    coverage: float
    """The share of the log's events that are of these activities."""


def main_flow(events: pl.DataFrame, running: pl.Series) -> Flow:
    """The commonest activities, and the steps between them that carry most of the traffic."""
    activity, source, target, count = map(pl.col, (ACTIVITY, "source", "target", "len"))
    counts = events.group_by(activity).len().sort(count, activity, descending=[True, False])
    shown = counts.filter(count >= RARE * count.max())[ACTIVITY].head(ACTIVITIES).to_list()
    case = pl.col(CASE)
    arrivals = events.select(
        source=pl.when(case == case.shift()).then(activity.shift()), target=activity
    )
    finished = events.filter(case.is_last_distinct(), ~case.is_in(running.implode()))
    onward = source.ne_missing(target).alias("onward")
    steps = (
        pl.concat([arrivals, finished.select(source=activity, target=pl.lit(END))])
        .filter(source.is_null() | source.is_in(shown), target.is_in([*shown, END]))
        .group_by(source, target)
        .len()
        .sort(count, source, target, descending=[True, False, False])
        .filter(
            (onward & pl.struct(source, onward).is_first_distinct())
            | (onward & pl.struct(target, onward).is_first_distinct())
            | ((count >= 0.01 * count.sum()) & (pl.row_index() < 2 * ACTIVITIES))
        )
        .rows()
    )
    order = _straighten(shown, steps)
    places = _places(order)
    coverage = events.select(activity.is_in(shown).mean()).item()
    return Flow(order, {(places[a], places[b]): times for a, b, times in steps}, coverage)


def _places(order: list[str]) -> dict[str | None, int]:
    return {activity: place for place, activity in enumerate([None, *order, END], start=-1)}


def _straighten(order: list[str], steps: list[tuple[str | None, str, int]]) -> list[str]:
    """Move one activity at a time for as long as that shortens the arrows and turns them down."""

    def cost(candidate: list[str]) -> int:
        places = _places(candidate)
        spans = ((places[b] - places[a], count) for a, b, count in steps)
        return sum(count * (span if span >= 0 else len(order) - span) for span, count in spans)

    def moved(old: int, new: int) -> list[str]:
        rest = order[:old] + order[old + 1 :]
        return [*rest[:new], order[old], *rest[new:]]

    places = range(len(order))
    best = min((moved(old, new) for old in places for new in places), key=cost)
    return _straighten(best, steps) if cost(best) < cost(order) else order


def process_map(log: str, flow: Flow, accuracies: pl.DataFrame) -> Chart:
    accuracy = dict(accuracies.select("activity", "accuracy").rows())
    end = len(flow.activities)
    top, bottom = -_PITCH - _TERMINAL_HEIGHT, end * _PITCH + _TERMINAL_HEIGHT
    with canvas((bottom - top) / 72, _WIDTH / 72) as axes:
        axes.set_position((0, 0, 1, 1))
        axes.set(xlim=(-_WIDTH / 2, _WIDTH / 2), ylim=(bottom, top))
        axes.set_axis_off()
        for place, word in ((-1, "the case starts"), (end, "the case ends")):
            _draw_box(axes, place, _TERMINAL_HEIGHT, MUTED, rounding=_TERMINAL_HEIGHT / 2)
            axes.text(0, place * _PITCH, word, color="white", ha="center", va="center_baseline")
        for place, activity in enumerate(flow.activities):
            _draw_activity(axes, place, activity, accuracy.get(activity))
        for (source, target), count in flow.steps.items():
            weight = math.sqrt(count / max(flow.steps.values()))
            arrow = FancyArrowPatch(
                path=_route(source, target, end),
                arrowstyle="-|>,head_length=4,head_width=2.2",
                linewidth=0.5 + 2.5 * weight,
                joinstyle="miter",
                capstyle="butt",
                color=str(0.68 - 0.42 * weight),
                zorder=1 + weight,
            )
            axes.add_artist(arrow)
        return Chart.of(axes, f"{log}-process-map")


def _draw_box(axes: Axes, place: int, height: float, colour: str, rounding: float) -> None:
    corner = (-_BOX_WIDTH / 2, place * _PITCH - height / 2)
    style = f"round,pad=0,rounding_size={rounding}"
    axes.add_artist(FancyBboxPatch(corner, _BOX_WIDTH, height, style, fc=colour, ec=MUTED, lw=0.5))


def _draw_activity(axes: Axes, place: int, activity: str, accuracy: float | None) -> None:
    shade = "white" if accuracy is None else next(c for low, c in SHADES.items() if accuracy >= low)
    _draw_box(axes, place, _BOX_HEIGHT, shade, rounding=5)
    inset, y = _BOX_WIDTH / 2 - 7, place * _PITCH
    name = axes.text(-inset, y, "", va="center", size=8.5)
    for characters in range(32, 8, -2):
        name.set_text(wording.fitted(activity, characters, lines=2))
        if name.get_window_extent().width * 72 / axes.figure.dpi <= _NAME_WIDTH:
            break
    axes.text(inset, y, wording.percent(accuracy, 0), va="center", ha="right", weight="bold")


def _route(source: int, target: int, end: int) -> Path:
    """Straight down to a neighbour, and otherwise round the side."""
    span = target - source
    source_half = (_TERMINAL_HEIGHT if source == -1 else _BOX_HEIGHT) / 2
    target_half = (_TERMINAL_HEIGHT if target == end else _BOX_HEIGHT) / 2
    if span == 1:
        return Path([(0, source * _PITCH + source_half), (0, target * _PITCH - target_half)])
    side = 1 if span > 0 else -1
    edge = side * _BOX_WIDTH / 2
    # Longer steps reach further out, so that they nest round shorter ones.
    reach = edge + side * (26 + 60 * math.sqrt(abs(span) / (end + 1)))
    # Arrows leave a box on one half and arrive on the other.
    leave = source * _PITCH + (side * 7 if source != -1 else 0)
    arrive = target * _PITCH - (side * 7 if target != end else 0)
    corners = [(edge, leave), (reach, leave), (reach, arrive), (edge, arrive)]
    return Path(corners, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
