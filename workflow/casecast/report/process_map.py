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

from casecast.logs.schema import ACTIVITY, CASE
from casecast.report import wording
from casecast.report.charts import INK, MUTED, Chart, canvas

ACTIVITIES = 14
"""The most that the map shows."""
SHADES = {0.9: "#f1f5f9", 0.75: "#fde9c8", 0.5: "#f9c273", 0.0: "#ee8f4a"}
"""The colour for accuracies from each bound upwards. They darken, so they also work in grey."""

# In points.
_WIDTH, _BOX_WIDTH, _BOX_HEIGHT, _PITCH = 320, 176, 34, 48


@dataclass(frozen=True)
class Flow:
    activities: list[str]
    """From top to bottom."""
    steps: dict[tuple[int, int], int]
    """How often one activity directly follows another, by their places. -1 is a case's start."""


def main_flow(events: pl.DataFrame) -> Flow:
    """The commonest activities, and the steps between them that carry most of the traffic."""
    counts = events.group_by(ACTIVITY).len().sort("len", ACTIVITY, descending=[True, False])
    shown = counts[ACTIVITY].head(ACTIVITIES).to_list()
    source, target = pl.col("source"), pl.col("target")
    steps = (
        events.select(
            source=pl.when(pl.col(CASE) == pl.col(CASE).shift()).then(pl.col(ACTIVITY).shift()),
            target=ACTIVITY,
        )
        .filter(source.is_null() | source.is_in(shown), target.is_in(shown))
        .group_by(source, target)
        .len()
        .sort("len", source, target, descending=[True, False, False])
        .filter(
            source.is_first_distinct()
            | target.is_first_distinct()
            | ((pl.col("len") >= 0.01 * pl.sum("len")) & (pl.row_index() < 2 * ACTIVITIES))
        )
        .rows()
    )
    order = _straighten(shown, steps)
    places = _places(order)
    return Flow(order, {(places[a], places[b]): count for a, b, count in steps})


def _places(order: list[str]) -> dict[str | None, int]:
    return {activity: place for place, activity in enumerate([None, *order], start=-1)}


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
    top, bottom = -_PITCH - 12, (len(flow.activities) - 0.5) * _PITCH
    with canvas((bottom - top) / 72, _WIDTH / 72) as axes:
        axes.set_position((0, 0, 1, 1))
        axes.set(xlim=(-_WIDTH / 2, _WIDTH / 2), ylim=(bottom, top))
        axes.set_axis_off()
        pill = {"boxstyle": "round,pad=0.45,rounding_size=0.9", "facecolor": INK, "linewidth": 0}
        axes.text(0, -_PITCH, "start", color="white", ha="center", va="center", bbox=pill, zorder=4)
        for place, activity in enumerate(flow.activities):
            _draw_activity(axes, place * _PITCH, activity, accuracy.get(activity))
        for (source, target), count in flow.steps.items():
            weight = math.sqrt(count / max(flow.steps.values()))
            arrow = FancyArrowPatch(
                path=_route(source, target),
                arrowstyle="-|>,head_length=4,head_width=2.2",
                linewidth=0.4 + 2.8 * weight,
                joinstyle="miter",
                capstyle="butt",
                color=str(0.72 - 0.45 * weight),
                zorder=1 + weight,
            )
            axes.add_artist(arrow)
        return Chart.of(axes, f"{log}-process-map")


def _draw_activity(axes: Axes, y: float, activity: str, accuracy: float | None) -> None:
    shade = "white" if accuracy is None else next(c for low, c in SHADES.items() if accuracy >= low)
    corner = (-_BOX_WIDTH / 2, y - _BOX_HEIGHT / 2)
    rounded = "round,pad=0,rounding_size=5"
    axes.add_artist(
        FancyBboxPatch(corner, _BOX_WIDTH, _BOX_HEIGHT, rounded, fc=shade, ec=MUTED, lw=0.5)
    )
    inset = _BOX_WIDTH / 2 - 7
    name = wording.fitted(activity, width=22 if activity.isupper() else 26, lines=2)
    axes.text(-inset, y, name, va="center", size=8.5)
    axes.text(inset, y, wording.percent(accuracy, 0), va="center", ha="right", weight="bold")


def _route(source: int, target: int) -> Path:
    start, end, span = source * _PITCH, target * _PITCH, target - source
    if span == 1:
        leave = start + (_BOX_HEIGHT / 2 if source >= 0 else 0)
        return Path([(0, leave), (0, end - _BOX_HEIGHT / 2)])
    side = 1 if span > 0 else -1
    edge = side * _BOX_WIDTH / 2
    # Longer steps reach further out, so that they nest round shorter ones.
    reach = edge + side * (30 + 60 * math.sqrt(abs(span) / ACTIVITIES))
    start, end = (start + 6 * side, end - 6 * side) if span else (start + 7, end - 7)
    corners = [(edge if source >= 0 else 0, start), (reach, start), (reach, end), (edge, end)]
    return Path(corners, [Path.MOVETO, Path.CURVE4, Path.CURVE4, Path.CURVE4])
