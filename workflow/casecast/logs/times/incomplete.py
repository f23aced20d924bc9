"""Times that a file gives only in part: a step without its end, or a date without its hour."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from casecast.logs.table import Table
from casecast.logs.times.spellings import Clock
from casecast.messages import counted

_CLOCK_SLACK = timedelta(hours=1)
"""An end may stand this far before its start on the same day: by rounding, or in autumn."""


def settle_ends(
    table: Table, ends: Clock, starts: Clock, shares_date: bool
) -> tuple[Clock, pl.Series | None, list[str]]:
    """Date a step without an end at its start. Returns the times, which those are, and notes."""
    notes, unended = [], ends.local.is_null()
    if shares_date:
        if ends.hourless is not None and starts.hourless is not None:
            unended |= ends.hourless & ~starts.hourless
        overnight = ~unended & (starts.local - ends.local > _CLOCK_SLACK).fill_null(False)
        if overnight.any():
            notes.append(
                f"Moved {counted(int(overnight.sum()), 'end')} to the next day, for being before "
                f"the start, first at {table.place(overnight)}."
            )
            next_day = ends.local + timedelta(days=1)
            ends = replace(ends, local=next_day.zip_with(overnight, ends.local))
    unended &= starts.local.is_not_null()
    if not unended.any():
        return ends, None, notes
    notes.append(
        f"Dated {counted(int(unended.sum()), 'step')} without an end at the start, first at "
        f"{table.place(unended)}."
    )
    dated = replace(
        ends,
        local=starts.local.zip_with(unended, ends.local),
        offset=starts.offset.zip_with(unended, ends.offset),
        hourless=None if ends.hourless is None else ends.hourless & ~unended,
    )
    return dated, unended, notes


def place_bare_dates(table: Table, cases: pl.Series, clock: Clock) -> tuple[Clock, list[str]]:
    """A date among times keeps its place in the day: it takes the time of the event beside it."""
    hourless = _late_midnights(cases, clock.local)
    if clock.hourless is not None:
        hourless |= clock.hourless & clock.local.is_not_null()
    if not 0 < hourless.sum() < clock.local.count():
        return clock, []
    note = (
        f"Kept {counted(int(hourless.sum()), 'event')} without a time of day in file order "
        f"within the day, first at {table.place(hourless)}."
    )
    events = pl.DataFrame({"case": cases, "day": clock.local.dt.date(), "has_hour": ~hourless})
    beside = pl.when("has_hour").then("row").forward_fill().backward_fill().over("case", "day")
    rows = events.with_row_index("row").select(pl.coalesce(beside, "row")).to_series()
    return replace(clock, local=clock.local[rows], offset=clock.offset[rows]), [note]


def _late_midnights(cases: pl.Series, local: pl.Series) -> pl.Series:
    """A workbook or a frame stores a date alone as midnight.

    That shows where midnights are all that is out of order: each follows a later time of its day.
    """
    midnight = (local == local.dt.truncate("1d")).fill_null(False)
    if not 0 < midnight.sum() < local.count():
        return midnight & False
    events = pl.DataFrame({"case": cases, "time": local})
    latest = events.select(pl.col("time").cum_max().over("case")).to_series()
    late = (local < latest).fill_null(False)
    is_date = midnight & (latest.dt.truncate("1d") == local)
    return late & is_date.filter(late).all()
