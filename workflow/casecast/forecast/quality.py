"""A backtest's figures, each beside that of the rule by last activity."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from casecast.evaluation.scores import rarer_side, score
from casecast.forecast.backtest import Backtest, Backtester, Progress
from casecast.forecast.fitting import Fitter
from casecast.forecast.manifest import FIGURE_COLUMNS, Figure, Quality
from casecast.forecast.model import Model
from casecast.logs.event_log import EventLog
from casecast.messages import counted, quoted
from casecast.settings import Fitting
from casecast.snapshots.splits import TooLittleDataError

FIGURES = {
    "accuracy": ("Next activity: accuracy", "share"),
    "similarity": ("Continuation: Damerau-Levenshtein similarity", ""),
    "next_time_error": ("Next event: mean absolute error", "days"),
    "remaining_time_error": ("Remaining time: mean absolute error", "days"),
    "coverage": ("Remaining time: coverage of the 80% interval", "share"),
}
"""The scorer's figures that users see, with their names and units."""
BASELINE_NAME = "rule by last activity"


def fit_with_quality(
    log: EventLog, settings: Fitting, progress: Progress = lambda stage, share: None
) -> Model:
    """What `casecast fit` does. The workflow runs its two halves as two jobs."""
    fitter = Fitter.of(log, settings)
    quality = measure_quality(Backtester(fitter, progress))
    model = fitter.fit(settings.learner, lambda share: progress("Fitting the model", share))
    return model.with_quality(quality)


def measure_quality(backtester: Backtester) -> Quality:
    with suppress(TooLittleDataError):
        if _count((found := backtester.at()).model):
            return summarise(found)
    with suppress(TooLittleDataError):
        if count := _count((found := backtester.hold_out()).model):
            cases = (
                "The log shows no cases that were open at past dates. So the figures describe "
                f"{counted(count, 'case')} that were held out at random and cut at a random event. "
                "Cases that have been waiting are usually harder to forecast."
            )
            return Quality(cases=cases, figures=list(figures(found).values()))
    return Quality(cases="Quality was not measured: the log has too few cases to hold any out.")


def summarise(found: Backtest) -> Quality:
    """The figures of all dates together."""
    return Quality(cases=" ".join(_describe(found)), figures=list(figures(found).values()))


def _describe(found: Backtest) -> Iterator[str]:
    *earlier, last = dict.fromkeys(f"{date:%Y-%m-%d}" for date in found.dates)
    dates, scored = f"{', '.join(earlier)} and {last}" if earlier else last, found.model
    if not _count(scored):
        yield f"No case that was running on {dates} went on, so there is nothing to score."
        return
    yield (
        f"The figures describe the cases that were running on {dates}, as a model of that day's "
        f"log forecast them. They rest on {counted(_count(scored.filter('went_on')), 'forecast')} "
        "for cases that then went on."
    )
    if still_open := _count(scored.filter("went_on", "still_open")):
        yield f"For {still_open:,} of those the case is still open, so its end is estimated."
    if waiting := _count(scored.filter("still_open", went_on=False)):
        yield f"Another {waiting:,} are for cases that are still waiting, and are wholly estimated."
    if missed := found.forecasts.filter("went_on", running=False).height:
        left_out = counted(missed, "forecast")
        yield f"They leave out {left_out} that took a case as finished although it went on."
    if unscored := [
        name for name in found.settings.outcomes if not round(rarer_side(scored, name))
    ]:
        yield f"There is no AUC for {quoted(unscored)}, which came for all these cases or for none."


def figures(found: Backtest, date: pl.Expr | bool = True) -> dict[str, Figure]:
    """By the scorer's names. One that the learner does not forecast is left out."""
    model, baseline = found.model.filter(date), found.baseline.filter(date)
    ours, theirs = (score(model), score(baseline)) if _count(model) else ({}, {})
    named = FIGURES | {
        f"auc_{name}": (f"{name} still occurs: AUC", "") for name in found.settings.outcomes
    }
    return {
        key: Figure(
            figure=name,
            model=ours[key],
            baseline=theirs[key],
            baseline_name=BASELINE_NAME,
            unit=unit,
            prefixes=_count(model),
        )
        for key, (name, unit) in named.items()
        if key in ours
    }


def scores_by_date(found: Backtest) -> pl.DataFrame:
    """A row for each date and figure."""
    dates = found.forecasts["as_of"].unique().sort()
    rows = [
        {"as_of": date, **figure.model_dump()}
        for date in dates
        for figure in figures(found, pl.col("as_of") == date).values()
    ]
    return pl.DataFrame(rows, {"as_of": dates.dtype, **FIGURE_COLUMNS})


def _count(scored: pl.DataFrame) -> int:
    return round(scored["weight"].sum())
