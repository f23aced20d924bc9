"""A backtest's figures, each beside that of the rule by last activity."""

from contextlib import suppress

import polars as pl

from casecast.evaluation.scores import rarer_side, score
from casecast.forecast.backtest import Backtest, Progress, backtest, hold_out
from casecast.forecast.fitting import Fitter
from casecast.forecast.manifest import FIGURE_COLUMNS, Figure, Quality
from casecast.forecast.model import Model
from casecast.logs.event_log import EventLog
from casecast.logs.schema import TIME
from casecast.messages import counted, quoted
from casecast.settings import Fitting
from casecast.snapshots.splits import TooFewCasesError

FIGURES = {
    "accuracy": ("Next activity: accuracy", "share"),
    "similarity": ("Continuation: Damerau-Levenshtein similarity", ""),
    "next_time_error": ("Next event: mean absolute error", "days"),
    "remaining_time_error": ("Remaining time: mean absolute error", "days"),
    "coverage": ("Remaining time: coverage of the 80% interval", "share"),
}
"""The scorer's figures that users see, with their names and units."""
BASELINE_NAME = "rule by last activity"


def no_progress(stage: str, share: float) -> None:
    pass


def fit_with_quality(log: EventLog, settings: Fitting, progress: Progress = no_progress) -> Model:
    """What `casecast fit` does. The workflow runs its two halves as two jobs."""
    whole = Fitter.of(log, settings)
    quality = measure_quality(log, whole, progress)
    model = whole.fit(settings.learner, lambda share: progress("Fitting the model", share))
    return model.with_quality(quality)


def measure_quality(log: EventLog, whole: Fitter, progress: Progress = no_progress) -> Quality:
    with suppress(TooFewCasesError):
        if log.events[TIME].count() and (found := backtest(log, whole, [], progress)).model.height:
            return summarise(found)
    with suppress(TooFewCasesError):
        if (found := hold_out(log, whole, progress)).model.height:
            cases = (
                "The log shows no cases that were open at past dates. So the figures describe "
                f"{counted(_count(found.model), 'case')} that were held out at random and cut at a "
                "random event. Cases that have been waiting are usually harder to forecast."
            )
            return Quality(cases=cases, figures=list(figures(found).values()))
    return Quality(cases="Quality was not measured: the log has too few cases to hold any out.")


def summarise(found: Backtest) -> Quality:
    """The figures of all dates together."""
    *earlier, last = found.forecasts["as_of"].unique().sort().dt.strftime("%Y-%m-%d")
    dates = f"{', '.join(earlier)} and {last}" if earlier else last
    cases = (
        f"The figures describe the cases that were running on {dates} and went on: "
        f"{counted(_count(found.model), 'forecast')}, each by a model of that day's log."
    )
    if still_open := _count(found.model.filter("still_open")):
        cases += f" For {still_open:,} the case is still open, so its error is partly estimated."
    if unscored := [name for name in found.outcomes if not round(rarer_side(found.model, name))]:
        cases += f" No AUC is given for {quoted(unscored)}: it came for all of them or for none."
    if found.model.is_empty():
        cases = f"No case that was running on {dates} went on, so there is nothing to score."
    return Quality(cases=cases, figures=list(figures(found).values()))


def figures(found: Backtest, date: pl.Expr | bool = True) -> dict[str, Figure]:
    """By the scorer's names. One that the learner does not forecast is left out."""
    model, baseline = found.model.filter(date), found.baseline.filter(date)
    ours, theirs = (score(model), score(baseline)) if model.height else ({}, {})
    named = FIGURES | {f"auc_{name}": (f"{name} still occurs: AUC", "") for name in found.outcomes}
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
