"""The look that all figures share, and how a figure becomes SVG."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

INK, MUTED, GRID = "#17212b", "#56626f", "#e3e7ec"

# Okabe and Ito's colours for colour-blind readers. A name or a marker always says the same.
_COLOURS = {
    "n-gram": "#a3acb6",
    "boosting": "#e69f00",
    "None": "#4b5563",
    "Clust": "#56b4e9",
    "Raw": "#d55e00",
    "Both": "#009e73",
    "Guided": "#cc79a7",
    "Full": "#0072b2",
    "rule": "#8a6d3b",
}
# A learner that is not listed is drawn as a black star.
COLOURS = defaultdict(lambda: INK, _COLOURS)
MARKERS = defaultdict(lambda: "*", zip(_COLOURS, "XPs^Dvpo<", strict=True))

_STYLE = {
    # Text stays text: it is small, searchable, and set in the reader's own fonts.
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "figure.facecolor": "none",
    "figure.constrained_layout.use": True,
    "axes.facecolor": "none",
    "axes.edgecolor": "#b8c0c9",
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 5,
    "lines.markersize": 6,
    "legend.frameon": False,
    "legend.columnspacing": 0.8,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.4,
}


@dataclass(frozen=True)
class Chart:
    name: str
    """The stem of its file."""
    svg: str

    @classmethod
    def of(cls, axes: Axes, name: str) -> "Chart":
        text = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        # The salt makes ids repeatable, and distinct between the charts of one page.
        with matplotlib.rc_context({"svg.hashsalt": name}):
            cast(Figure, axes.figure).savefig(text, format="svg", metadata=no_metadata)
        return cls(name, text.getvalue())

    @property
    def inline(self) -> Markup:
        """The drawing alone, without the group ids that every figure repeats."""
        return Markup(re.sub(r'<g id="[^"]*"', "<g", self.svg[self.svg.index("<svg") :]))


@contextmanager
def canvas(height: float = 2.9, width: float = 3.7) -> Iterator[Axes]:
    """Axes in the report's style, at the size of a phone's screen or a paper's column."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # Matplotlib's font only measures the text; the reader's fonts draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure(figsize=(width, height)).subplots()


def percent_tick(share: float, _position: float) -> str:
    """Axes leave room beyond 0 and 100%, but no tick there has a label."""
    return f"{share:z.0%}" if 0 <= round(share, 6) <= 1 else ""


def accuracy_axis(axes: Axes, label: str = "Accuracy") -> None:
    """Show y as whole percentages, over a span wide enough that noise looks small."""
    low, high = axes.get_ylim()
    room = max(0.0, 0.04 - (high - low)) / 2
    axes.set_ylim(max(low - room, -0.02), min(high + room, 1.02))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(percent_tick)
    axes.set_ylabel(label)


def legend_below(axes: Axes) -> None:
    axes.figure.legend(loc="outside lower center", ncols=4, fontsize=8.5)
