"""Standing at past dates: fit to that day's export, forecast its cases, and see what happened."""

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
from casecast.forecast.table import THEN
from casecast.logs.event_log import EventLog
from casecast.logs.schema import CASE, END, TIME
from casecast.snapshots.as_of import LAST_EVENT, find_as_of
from casecast.snapshots.prefixes import DAY, last_rows, prefix_lengths
from casecast.snapshots.splits import TooFewCasesError

SHARES = (0.5, 0.65, 0.8)
"""By default, the dates are those by which these shares of the log's events had occurred."""
BASELINE = "rule"

Progress = Callable[[str, float], None]
"""Is told what is being done, and the share of it that is done."""


@dataclass(frozen=True)
class Backtest:
    forecasts: pl.DataFrame
    """The forecast's columns for each date and case, and what happened."""
    model: pl.DataFrame
    """For the scorer: the cases that were forecast as running and went on, or may yet."""
    baseline: pl.DataFrame
    """The same rows, as the rule by last activity forecast them."""
    outcomes: list[str]


def backtest(
    log: EventLog, whole: Fitter, as_of: Sequence[datetime | str], progress: Progress
) -> Backtest:
    """Without `as_of`, the dates are chosen. `whole` was made from `log`."""
    times = log.events[TIME]
    if not times.count():
        raise CasecastError("A backtest needs times, and the log has none. Name them with `time`.")
    trials, dates = _Trials(log, whole), sorted({_date(log, given) for given in as_of})
    for date in dates or _default_dates(times):
        known = (times <= date).fill_null(False)
        try:
            trials.add(known, known, date, partial(progress, f"Backtest at {date:%Y-%m-%d}"))
        except TooFewCasesError:
            if dates:
                raise CasecastError(
                    f"By {date:%Y-%m-%d %H:%M} UTC the log has too few cases to learn from. Give a "
                    "later `as_of` (--as-of)."
                ) from None
    return trials.result()


def hold_out(log: EventLog, whole: Fitter, progress: Progress) -> Backtest:
    """For a log without past dates: a random third of the cases, each cut at a random event."""
    random, lengths = np.random.default_rng(whole.settings.seed), prefix_lengths(log.events)
    sizes = lengths[last_rows(log.events)]
    held_out = (random.permutation(len(sizes)) % 3 == 0).repeat(sizes)
    known = held_out & (lengths <= random.integers(1, np.maximum(sizes, 2)).repeat(sizes))
    trials = _Trials(log, whole)
    trials.add(pl.Series(~held_out), pl.Series(known), LAST_EVENT, partial(progress, "Testing"))
    return trials.result()


def _default_dates(times: pl.Series) -> list[datetime]:
    times = times.drop_nulls().sort()
    return sorted({times[int(share * len(times))] for share in SHARES} - {times[-1]})


def _date(log: EventLog, given: datetime | str) -> datetime:
    date, _ = find_as_of(log, given)
    if date is None or not (log.events[TIME] > date).any():
        raise CasecastError(
            f"The log has no event after {given}, so nothing shows how a forecast of that time "
            "turned out. Give an earlier `as_of` (--as-of)."
        )
    return date


class _Trials:
    def __init__(self, log: EventLog, whole: Fitter) -> None:
        self._log, self._whole, self._outcomes = (
            log,
            whole,
            list(dict.fromkeys(whole.settings.outcomes)),
        )
        self._imputer = Imputer(whole.snapshot)
        self._tables: list[tuple[pl.DataFrame, ...]] = []

    def add(
        self,
        learned: pl.Series,
        known: pl.Series,
        as_of: datetime | str,
        progress: Callable[[float], None],
    ) -> None:
        """Fit to the `learned` events, and forecast the `known` ones."""
        progress(0)
        log, whole = self._log, self._whole
        past = Fitter(log.events.filter(learned), log.layout, whole.settings, whole.attributes)
        export = replace(log, events=log.events.filter(known))
        ours = past.fit(whole.settings.learner, progress).forecast(export, as_of)
        happened = what_happened(whole.snapshot, known)
        cases = (ours if as_of == LAST_EVENT else ours.filter("running"))["case"]
        random = np.random.default_rng(whole.settings.seed)
        futures = completed(happened, self._imputer.futures(cases, random))
        # The rule forecasts only the cases that are scored, and one more in case there are none.
        scored = pl.col(CASE).is_in(futures["case"].implode()) | (pl.col(CASE) == ours["case"][0])
        theirs = past.fit(BASELINE).forecast(
            replace(log, events=export.events.filter(scored)), as_of
        )
        self._tables.append(
            (
                self._for_users(ours, happened),
                *(self._for_scorer(f, futures) for f in (ours, theirs)),
            )
        )

    def result(self) -> Backtest:
        if not self._tables:
            raise TooFewCasesError("The log has too little history for a backtest.")
        # Dates on both sides of a change of the clocks come with two offsets.
        zone = self._tables[-1][0].schema["as_of"].time_zone  # type: ignore[attr-defined]
        in_zone = pl.selectors.datetime().dt.convert_time_zone(zone)
        forecasts, model, baseline = (
            pl.concat((table.with_columns(in_zone) for table in tables), how="diagonal")
            for tables in zip(*self._tables, strict=True)
        )
        return Backtest(forecasts, model, baseline, self._outcomes)

    def _for_users(self, forecast: pl.DataFrame, happened: pl.DataFrame) -> pl.DataFrame:
        """What the log does not yet say of an open case is left empty."""
        table = forecast.join(happened, on="case", maintain_order="left")
        ended, occurred = ~pl.col("still_open"), pl.col("^occurred_.*$")
        return (
            table.with_columns(actual_columns(self._outcomes))
            .with_columns(
                pl.when(ended | pl.col("went_on")).then("actual_next_activity"),
                pl.when(ended).then("actual_remaining_days"),
                pl.when(ended).then(pl.col("actual_continuation").list.join(THEN)),
                pl.when(ended | occurred).then(occurred).name.keep(),
            )
            .drop("steps", "next_time", "end_time")
        )

    def _for_scorer(self, forecast: pl.DataFrame, futures: pl.DataFrame) -> pl.DataFrame:
        """Every scored case goes on, so END gives way to the second choice."""
        ranks = [name[13:] for name in forecast.columns if name.startswith("next_activity")]
        of_end = (pl.col(f"probability{n}") * (pl.col(f"next_activity{n}") == END) for n in ranks)
        ends, wait = pl.col("next_activity") == END, pl.col("next_due") - pl.col("as_of")
        chance = pl.when(ends).then("probability_2").otherwise("probability")
        return futures.join(forecast, on="case", maintain_order="left").with_columns(
            *actual_columns(self._outcomes),
            next_activity=pl.when(ends).then("next_activity_2").otherwise("next_activity"),
            probability=(chance / (1 - pl.sum_horizontal(of_end))).fill_nan(0).clip(0, 1),
            next_days=(wait.dt.total_seconds() / DAY).fill_null(pl.col("remaining_days")),
            continuation=pl.col("continuation").str.split(THEN),
        )
