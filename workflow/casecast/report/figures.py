"""The paper's Figures 1 to 5, and the charts of each log."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from casecast.evaluation.summary import summarise
from casecast.report import wording
from casecast.report.charts import (
    COLOURS,
    INK,
    MARKERS,
    MUTED,
    Chart,
    accuracy_axis,
    canvas,
    legend_below,
    percent_tick,
)
from casecast.report.results import Score

Spread = tuple[float, float]
"""A mean, and the standard deviation over folds."""

_BESIDE: dict[str, Any] = {"xytext": (7, 0), "textcoords": "offset points", "va": "center"}


def paper_figures(runs: pl.DataFrame) -> dict[str, Chart]:
    """Means over the logs, by what they show. Figure 5 needs a feature set with clusters."""
    by_fold = runs.group_by("model", "features", "fold", maintain_order=True).agg(
        pl.col(pl.Float64, pl.Int64).exclude("fold").mean(), log=pl.lit("all")
    )
    scores = Score.all_of(summarise(by_fold))
    networks = [score for score in scores if score.is_network]

    def spreads(measure: str, among: list[Score]) -> dict[Score, Spread]:
        figures = pl.mean(measure), pl.std(measure).fill_null(0).alias("std")
        return {
            s: by_fold.filter(model=s.model, features=s.features).select(figures).row(0)
            for s in among
        }

    def bars(name: str, label: str, measure: str, among: list[Score]) -> Chart:
        spell = wording.seconds if measure.endswith("seconds") else wording.number
        return _bars(name, label, spreads(measure, among), spell)

    charts = {
        "accuracy": _accuracy(spreads("accuracy", scores)),
        "width": bars("figure-2-input-width", "Inputs", "input_width", networks),
        "training": bars("figure-3-training-time", "Training (s)", "train_seconds", scores),
        "prediction": bars("figure-4-prediction-time", "Prediction (s)", "predict_seconds", scores),
    }
    if any(score.limit for score in networks):
        charts["limit"] = _accuracy_by_limit(networks)
    return charts


def _accuracy(spreads: Mapping[Score, Spread]) -> Chart:
    """Dots, since the axis need not start at zero."""
    with canvas(_height(len(spreads))) as axes:
        for row, (score, (mean, std)) in enumerate(spreads.items()):
            axes.errorbar(mean, row, xerr=std, **_look(score))
            axes.annotate(wording.percent(mean), (mean + std, row), **_BESIDE)
        low, high = axes.get_xlim()
        span = max(high - low, 0.04)
        axes.set_xlim((low + high - span) / 2, (low + high + span) / 2 + span / 4)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(percent_tick)
        axes.set_xlabel("Accuracy")
        _name_rows(axes, list(spreads))
        return Chart.of(axes, "figure-1-accuracy")


def _bars(
    name: str, label: str, spreads: Mapping[Score, Spread], spell: Callable[[float], str]
) -> Chart:
    with canvas(_height(len(spreads))) as axes:
        means, stds = np.transpose(list(spreads.values()))
        colours = [COLOURS[score.family] for score in spreads]
        whiskers = {"ecolor": INK, "elinewidth": 1}
        axes.barh(range(len(means)), means, 0.62, xerr=stds, color=colours, error_kw=whiskers)
        for row, (mean, std) in enumerate(spreads.values()):
            axes.annotate(spell(mean), (mean + std, row), **_BESIDE)
        axes.set(xlim=(0, 1.3 * max(means + stds) or 1), xlabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.xaxis.set_major_formatter(lambda value, _: wording.number(value))
        _name_rows(axes, list(spreads))
        return Chart.of(axes, name)


def _accuracy_by_limit(networks: list[Score]) -> Chart:
    limits = sorted({score.limit for score in networks if score.limit})
    families = list(dict.fromkeys(score.family for score in networks if score.limit))
    with canvas() as axes:
        for shift, family in enumerate(families):
            members = sorted((s for s in networks if s.family == family), key=lambda s: s.limit)
            # Families stand side by side, so that their whiskers do not hide each other.
            aside = 0.07 * (shift - (len(families) - 1) / 2)
            axes.errorbar(
                [limits.index(s.limit) + aside for s in members],
                [s.accuracy for s in members],
                [s.accuracy_std or 0 for s in members],
                label=f"{family}N",
                **_look(members[0]),
            )
        unclustered = (score for score in networks if not score.limit)
        for score, dashes in zip(unclustered, (":", "--", "-"), strict=False):
            axes.axhline(score.accuracy, color=COLOURS[score.family], ls=dashes, label=score.name)
        axes.set_xticks(range(len(limits)), map(str, limits))
        axes.set(xlim=(-0.5, len(limits) - 0.5), xlabel="N, the most clusters of an activity")
        accuracy_axis(axes)
        legend_below(axes)
        return Chart.of(axes, "figure-5-cluster-limit")


def accuracy_against_time(log: str, scores: list[Score]) -> Chart:
    with canvas(3.1) as axes:
        for score in scores:
            smaller = sum(s.family == score.family and s.limit < score.limit for s in scores)
            axes.errorbar(
                max(score.train_seconds, 1e-3),
                score.accuracy,
                score.accuracy_std,
                label=score.name,
                markersize=8 + 2 * smaller,
                markeredgecolor="white",
                markeredgewidth=0.5,
                linestyle="none",
                **_look(score),
            )
        axes.set(xscale="log", xlabel="Training time (logarithmic scale)")
        low, high = axes.get_xlim()
        axes.set_xlim(low / 1.6, high * 1.6)
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high / low > 40 else (1, 2, 5)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(lambda value, _: f"{wording.number(value)} s")
        accuracy_axis(axes)
        legend_below(axes)
        return Chart.of(axes, f"{log}-accuracy-against-time")


def accuracy_by_length(log: str, curves: Mapping[Score, pl.DataFrame]) -> Chart:
    with canvas(width=4.4) as axes:
        for score, curve in curves.items():
            axes.plot(curve["length"], curve["accuracy"], label=score.name, ms=4, **_look(score))
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        axes.set_xlabel("Events so far in the case")
        accuracy_axis(axes)
        legend_below(axes)
        return Chart.of(axes, f"{log}-accuracy-by-length")


def calibration(log: str, score: Score, bands: pl.DataFrame) -> Chart:
    with canvas(width=4.4) as axes:
        axes.plot([0, 1], [0, 1], color=MUTED, ls="--", lw=1, label="perfect calibration")
        axes.plot(bands["probability"], bands["accuracy"], label=score.name, ms=5, **_look(score))
        axes.set(xlim=(0, 1.03), xlabel="Probability given to the answer")
        axes.xaxis.set_major_formatter(percent_tick)
        accuracy_axis(axes, "Answers that were right")
        legend_below(axes)
        return Chart.of(axes, f"{log}-calibration")


def _look(score: Score) -> dict[str, Any]:
    return {"color": COLOURS[score.family], "marker": MARKERS[score.family]}


def _height(rows: int) -> float:
    return 1 + 0.26 * rows


def _name_rows(axes: Axes, scores: list[Score]) -> None:
    axes.set_yticks(range(len(scores)), [score.name for score in scores], color=INK)
    axes.set_ylim(len(scores) - 0.4, -0.6)
    axes.grid(False, axis="y")
