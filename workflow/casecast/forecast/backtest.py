"""Going back to past dates: fit to that day's export, forecast its cases, and see what happened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.evaluation.actuals import actual_columns, completed, what_happened
from casecast.evaluation.imputation import Imputer
from casecast.forecast.fitting import Fitter
from casecast.forecast.table import as_text
from casecast.logs.event_log import EventLog
from casecast.logs.schema import CASE, END, TIME
from casecast.settings import Fitting
from casecast.snapshots.as_of import LAST_EVENT, find_as_of
from casecast.snapshots.past_dates import past_dates
from casecast.snapshots.prefixes import DAY, last_rows, prefix_lengths
from casecast.snapshots.splits import TooLittleDataError

DEFAULT_DATES = 3
BASELINE = "rule"

Progress = Callable[[str, float], None]
"""Is told what is being done, and the share of it that is done."""


@dataclass(frozen=True)
class Backtest:
    settings: Fitting
    dates: list[datetime]
    """Each with the log's offset at that time."""
    forecasts: pl.DataFrame
    """The forecast's columns for each date and case, and what happened."""
    model: pl.DataFrame
    """For the scorer: the cases that were forecast as running and went on, or may yet."""
    baseline: pl.DataFrame
    """The same rows, as the rule by last activity forecast them."""


class Backtester:
    def __init__(self, fitter: Fitter, progress: Progress = lambda stage, share: None) -> None:
        """`fitter` is that of the whole log."""
        self._fitter, self._log, self._progress = fitter, fitter.log, progress
        self._imputer = Imputer(fitter.snapshot)

    def at(self, as_of: Sequence[datetime | str] = ()) -> Backtest:
        """Without `as_of`, the dates are chosen."""
        times, tables = self._log.events[TIME], []
        if not times.count():
            raise TooLittleDataError(
                "A backtest needs times, and the log has none. Name their column (`time`, --time)."
            )
        chosen = {_date(self._log, given): given for given in as_of}
        for date in sorted(chosen) or past_dates(self._fitter.snapshot, DEFAULT_DATES):
            known = (times <= date).fill_null(False)
            try:
                tables.append(
                    self._test(
                        partial(self._fitter.at, date), known, date, f"Backtest at {date:%Y-%m-%d}"
                    )
                )
            except TooLittleDataError as error:
                if chosen:
                    raise CasecastError(
                        f"By {chosen[date]} the log has too few cases to learn from: give a later "
                        f"`as_of` (--as-of). {error}"
                    ) from None
        if not tables:
            raise TooLittleDataError("The log has too little history for a backtest.")
        return self._joined(tables)

    def hold_out(self) -> Backtest:
        """For a log without past dates: a random third of the cases, each cut at a random event."""
        random, events = np.random.default_rng(self._fitter.settings.seed), self._log.events
        sizes = (lengths := prefix_lengths(events))[last_rows(events)]
        held_out = (random.permutation(len(sizes)) % 3 == 0).repeat(sizes)
        known = held_out & (lengths <= random.integers(1, np.maximum(sizes, 2)).repeat(sizes))
        if held_out.all():
            raise TooLittleDataError("The log has one case.")
        others, stage = (
            partial(self._fitter.earlier, pl.Series(~held_out)),
            "Testing on held-out cases",
        )
        return self._joined([self._test(others, pl.Series(known), LAST_EVENT, stage)])

    def _test(
        self, fitter: Callable[[], Fitter], known: pl.Series, as_of: datetime | str, stage: str
    ) -> tuple[pl.DataFrame, ...]:
        """Fit a model, and forecast the `known` events. Returns `Backtest`'s tables."""
        self._progress(stage, 0)
        log, settings, past = self._log, self._fitter.settings, fitter()
        export = replace(log, events=log.events.filter(known))
        ours = past.fit(settings.learner, partial(self._progress, stage)).table(export, as_of)
        happened = what_happened(self._fitter.snapshot, known)
        asked = ours if as_of == LAST_EVENT else ours.filter("running")
        cases = asked.drop_nulls("next_activity")["case"]
        futures = completed(happened, self._imputer.futures(cases, settings.seed))
        # The rule is needed only for the scored cases. One more keeps its log from being empty.
        scored = export.events.filter(pl.col(CASE).is_in([*cases, ours["case"][0]]))
        theirs = past.fit(BASELINE).table(replace(log, events=scored), as_of)
        for_scorer = (_for_scorer(table, futures, settings.outcomes) for table in (ours, theirs))
        return _for_users(ours, happened, settings.outcomes), *for_scorer

    def _joined(self, tables: list[tuple[pl.DataFrame, ...]]) -> Backtest:
        # Dates on both sides of a change of the clocks have two offsets, and a column has one.
        as_of = [forecast["as_of"] for forecast, *_ in tables]
        in_zone = pl.selectors.datetime().dt.convert_time_zone(as_of[-1].dtype.time_zone)  # type: ignore[attr-defined]
        forecasts, model, baseline = (
            pl.concat((table.with_columns(in_zone) for table in alike), how="diagonal")
            for alike in zip(*tables, strict=True)
        )
        return Backtest(
            self._fitter.settings, [times[0] for times in as_of], forecasts, model, baseline
        )


def _date(log: EventLog, given: datetime | str) -> datetime:
    date, _ = find_as_of(log, str(given))
    if date is None or not (log.events[TIME] > date).any():
        raise CasecastError(
            f"A backtest needs a time before the log's last event, to see how its forecast turned "
            f"out. `as_of` (--as-of) is {given}."
        )
    return date


def _for_users(forecast: pl.DataFrame, happened: pl.DataFrame, outcomes: list[str]) -> pl.DataFrame:
    """What the log does not yet say of an open case is left empty."""
    ended, occurred = ~pl.col("still_open"), pl.selectors.starts_with("occurred_")
    table = (
        forecast.join(happened, on="case", maintain_order="left")
        .with_columns(actual_columns(outcomes))
        .drop("steps", "next_time", "end_time")
    )
    return as_text(table).with_columns(
        pl.when(ended | pl.col("went_on")).then("actual_next_activity"),
        pl.when(ended).then(pl.col("actual_remaining_days", "actual_continuation")),
        *(pl.when(ended | came).then(came) for came in table.select(occurred)),
    )


def _for_scorer(forecast: pl.DataFrame, futures: pl.DataFrame, outcomes: list[str]) -> pl.DataFrame:
    """Every scored case goes on, so END gives way to the second choice."""
    ends, wait = pl.col("next_activity") == END, pl.col("next_due") - pl.col("as_of")
    chance = pl.when(ends).then("probability_2").otherwise("probability")
    return futures.join(forecast, on="case", maintain_order="left").with_columns(
        *actual_columns(outcomes),
        next_activity=pl.when(ends).then("next_activity_2").otherwise("next_activity"),
        probability=(chance / pl.col("chance_running")).fill_nan(0).clip(0, 1),
        next_days=(wait.dt.total_seconds() / DAY).fill_null(pl.col("remaining_days")),
    )
