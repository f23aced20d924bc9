"""Finding mistyped years. The latest time decides which cases are running, so one ends them all."""

from datetime import datetime, timedelta

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import setting
from casecast.logs.table import Table
from casecast.logs.times.event_times import EventTimes
from casecast.logs.values import as_text
from casecast.messages import counted, quoted

_FEW = 0.01
"""The largest share of times that may be strays."""
_FAR = timedelta(days=5 * 365)
_MONTH = timedelta(days=30)
_FEWEST_FOR_A_PACE = 100
_SILENCE_RATIO = 10
_YEARS_OFF = range(1, 11)


def check_latest_times(
    table: Table, cases: pl.Series, times: EventTimes, *, confirmed: bool
) -> list[str]:
    """Refuse a time whose year is almost surely wrong, and note one that is only suspect.

    A case may really go on a year later, so of `confirmed` times only the absurd are refused.
    """
    instants, ordered = times.instants, times.instants.drop_nulls().sort()
    if len(ordered) < 3:
        return []
    few = max(1, int(_FEW * len(ordered)))

    def first_of(chosen: pl.Series) -> str:
        written = as_text(table.frame[times.columns[0]].filter(chosen)[:1])
        return f"{quoted(written)} at {table.place(chosen)}"

    first, last = ordered[few], ordered[-1 - few]
    if (far := instants - last > max(_FAR, 3 * (last - first))).any():
        raise CasecastError(
            f"The time {first_of(far)} is years after the rest of the log, which runs to "
            f"{last:%Y-%m-%d}. Correct or empty it."
        )
    if (end := _start_of_final_silence(ordered, few)) is None:
        return []
    late = instants > end
    # One late time that no other year explains shows that the log does go on.
    if not confirmed and _fits_in_an_earlier_year(cases, instants, end).sum() == late.sum():
        raise CasecastError(
            f"The time {first_of(late)} likely has the wrong year: the rest of the log runs to "
            f"{end:%Y-%m-%d}, and in an earlier year it would fit its case. Correct or empty it. "
            f"If it is right, confirm {quoted(times.columns)} with {setting('time')}."
        )
    return [
        f"The log falls silent on {end:%Y-%m-%d}, but for {counted(int(late.sum()), 'time')} such "
        f"as {first_of(late)}. Check these: the latest time decides which cases are running."
    ]


def _start_of_final_silence(ordered: pl.Series, few: int) -> datetime | None:
    """The time after which only a few events follow, and only after an unheard-of pause."""
    if len(ordered) < _FEWEST_FOR_A_PACE:
        return None
    # The earlier half may hold strays of its own, such as 1970.
    recent = ordered[len(ordered) // 2 :]
    pause = pl.col("time").shift(-1) - pl.col("time")
    unheard_of = (pause > _MONTH) & (pause > pause.cum_max().shift() * _SILENCE_RATIO)
    pauses = recent.to_frame("time").with_columns(silent=unheard_of).tail(few + 1)
    return next(iter(pauses.filter("silent")["time"]), None)


def _fits_in_an_earlier_year(cases: pl.Series, instants: pl.Series, end: datetime) -> pl.Series:
    """Which times after `end` come within a month of their case when moved back by whole years."""
    time = pl.col("time")
    others = time.filter(time <= end)
    events = pl.DataFrame({"case": cases, "time": instants}).with_columns(
        start=others.min().over("case") - _MONTH, stop=others.max().over("case") + _MONTH
    )
    late = pl.when(time > end).then(time)
    fits = (late.dt.offset_by(f"-{years}y").is_between("start", "stop") for years in _YEARS_OFF)
    return events.select(pl.any_horizontal(fits)).to_series()
