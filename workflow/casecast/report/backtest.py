"""The backtest's page: what to trust, the error over time, and calibration."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num

from casecast.evaluation.scores import CORRECT, mean
from casecast.files import atomic
from casecast.forecast.backtest import Backtest
from casecast.forecast.quality import scores_by_date, summarise
from casecast.report.charts import COLOURS, MUTED, Chart, canvas, legend_below, percent_tick
from casecast.report.templating import render
from casecast.report.verdicts import CARE, DISTRUST, TRUST, verdicts

_LOOKS: dict[str, dict[str, Any]] = {
    "model": {"label": "the model", "color": COLOURS["Full"], "marker": "o"},
    "baseline": {"label": "the rule", "color": COLOURS["rule"], "marker": "s"},
}
_BANDS, _FEWEST_IN_A_BAND = 10, 10


def write_page(found: Backtest, name: str, notes: list[str], path: Path) -> None:
    scores, cases = scores_by_date(found), found.forecasts
    went_on, running = pl.col("went_on"), pl.col("running")
    by_date = cases.group_by("as_of", maintain_order=True).agg(
        cases=pl.len(),
        forecast=running.sum(),
        continued=(running & went_on).sum(),
        waiting=(running & ~went_on & pl.col("still_open")).sum(),
        ended=(running & ~went_on & ~pl.col("still_open")).sum(),
        missed=(~running & went_on).sum(),
    )
    over_time = scores.group_by("figure", maintain_order=True)
    text = render(
        "backtest.html",
        name=name,
        notes=notes,
        quality=summarise(found),
        verdicts=verdicts(found),
        styles={TRUST: "good", CARE: "", DISTRUST: "bad"},
        by_date=by_date.drop("as_of").rows(),
        dates=found.dates,
        learner=found.settings.learner,
        over_time={f: _over_time(n, rows) for n, ((f,), rows) in enumerate(over_time)},
        calibration=dict(_calibration(found)) if found.model.height else {},
    )
    with atomic(path) as scratch:
        scratch.write_text(text, "utf-8")


def _over_time(number: int, scores: pl.DataFrame) -> Chart:
    with canvas(2.6) as axes:
        for column, look in _LOOKS.items():
            axes.plot(
                scores["as_of"].dt.replace_time_zone(None), scores[column], clip_on=False, **look
            )
        if scores.height == 1:
            axes.set_xlim(date2num(scores["as_of"][0]) + np.array([-3, 3]))
        locator = AutoDateLocator(minticks=2, maxticks=5)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        in_days = scores["unit"][0] == "days"
        axes.set(ylim=(0, 1.15 * axes.get_ylim()[1] if in_days else 1), ylabel="Days" * in_days)
        if scores["unit"][0] == "share":
            axes.yaxis.set_major_formatter(percent_tick)
        legend_below(axes)
        return Chart.of(axes, f"over-time-{number}")


def _calibration(found: Backtest) -> Iterator[tuple[str, Chart]]:
    """For each kind of chance, how often the things that were given it came true."""
    kinds = {"Next activity": [(pl.col("probability"), CORRECT)]}
    if found.model["remaining_days"].count():
        kinds["Ending by the low, median and high forecast"] = [
            (pl.lit(share), pl.col("actual_remaining_days") <= pl.col(f"remaining_days{suffix}"))
            for share, suffix in ((0.1, "_low"), (0.5, ""), (0.9, "_high"))
        ]
    for name in found.settings.outcomes:
        if found.model[f"chance_{name}"].count():
            kinds[f"{name} still occurs"] = [(pl.col(f"chance_{name}"), pl.col(f"occurred_{name}"))]

    for number, (title, pairs) in enumerate(kinds.items()):
        with canvas(3.1) as axes:
            axes.plot([0, 1], [0, 1], color=MUTED, ls="--", lw=1, label="ideal")
            for side, look in _LOOKS.items():
                table = getattr(found, side)
                bands = _bands(pl.concat(table.select("weight", said=a, came=b) for a, b in pairs))
                axes.plot(bands["said"], bands["came"], clip_on=False, **look)
            axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Chance given", ylabel="Share that came true")
            axes.xaxis.set_major_formatter(percent_tick)
            axes.yaxis.set_major_formatter(percent_tick)
            legend_below(axes)
            yield title, Chart.of(axes, f"calibration-{number}")


def _bands(chances: pl.DataFrame) -> pl.DataFrame:
    band = (pl.col("said") * _BANDS).floor().clip(upper_bound=_BANDS - 1).alias("band")
    bands = chances.group_by(band).agg(mean(pl.col("said")), mean(pl.col("came")), pl.sum("weight"))
    return bands.filter(pl.col("weight") >= _FEWEST_IN_A_BAND).sort("band")
