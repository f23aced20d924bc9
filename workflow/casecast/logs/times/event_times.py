"""The time of each event, from the columns that hold it."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import setting
from casecast.logs.event_log import Layout
from casecast.logs.schema import ACTIVITY
from casecast.logs.table import Table
from casecast.logs.times.incomplete import place_bare_dates, settle_ends
from casecast.logs.times.spellings import (
    AmbiguousDatesError,
    Clock,
    clock_of,
    offset_of,
    read_clock,
    to_utc,
)
from casecast.logs.times.time_columns import dated_column, find_start, joined, with_partner
from casecast.logs.times.zones import check_bare_times, checked_zone, written_offsets
from casecast.logs.values import as_text
from casecast.messages import counted, quoted
from casecast.settings import Reading

_DAY = timedelta(days=1)
_REAL_YEARS = (1901, 2261)
"""Databases write 1753, 1900 or 9999 for no date."""
_EPOCH = datetime(1970, 1, 1)
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]|$)"
_ENGLISH = re.compile("(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|utc|gmt")


@dataclass(frozen=True)
class EventTimes:
    instants: pl.Series
    offsets: pl.Series
    columns: list[str]
    starts: pl.Series
    """What the clock showed when each step began or, failing that, at its time."""
    start_columns: list[str] = field(default_factory=list)
    in_progress: pl.Series | None = None
    """Which steps have a start and no end, if any. Their instant is their start."""
    time_format: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    notes: list[str] = field(default_factory=list)


def read_event_times(
    table: Table, cases: pl.Series, columns: list[str], reading: Reading, layout: Layout | None
) -> EventTimes:
    timezone = checked_zone(reading.timezone or (layout.timezone if layout else None))
    if not columns and (layout is None or layout.time):
        columns = dated_column(table.frame)
    columns = with_partner(table.frame, columns, guessed=not (reading.time or layout))
    given_format = reading.time_format or (layout.time_format if layout else None)
    start_columns = [] if table.milestones else find_start(table.frame, columns, cases, layout)
    values, starts = (joined(table.frame, each, given_format) for each in (columns, start_columns))
    if not values.count() and not starts.count():
        note = (
            "Found no times, so events keep their order in the file. "
            f"If a column holds them, name it with {setting('time')}."
        )
        never = values.clear().cast(pl.Int32).clear(table.frame.height)
        untimed = never.cast(pl.Datetime("us", "UTC"))
        return EventTimes(untimed, never, columns, untimed, notes=[note])

    # A frame's column names its zone, unless that is UTC, which any zone may be stored in.
    if not timezone and isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone != "UTC":
        timezone = values.dtype.time_zone
    clock, time_format = _read(values, reading, layout)
    if (unread := clock.local.is_null() & values.is_not_null()).any():
        raise _unreadable(table, values, unread, time_format)
    notes = [clock.note] if clock.note else []
    if (unreal := _placeholders(clock.local)).any() and (
        starts.count() or unreal.sum() < clock.local.count()
    ):
        example = quoted(as_text(values.filter(unreal)[:1]))
        notes.append(f"Took {counted(int(unreal.sum()), 'time')} such as {example} as missing.")
        clock = replace(clock, local=clock.local.set(unreal, None))
    began, in_progress = None, None
    if starts.count() and (began := _read_starts(starts, time_format, clock, layout)):
        began = replace(began, local=began.local.set(_placeholders(began.local), None))
        shares_date = start_columns[0] == columns[0]
        clock, in_progress, changes = settle_ends(table, clock, began, shares_date)
        notes += changes
        if in_progress is not None:
            values = as_text(starts).zip_with(in_progress, as_text(values))
    clock, changes = place_bare_dates(table, cases, clock)
    notes += changes

    instants = to_utc(clock, timezone)
    notes += check_bare_times(table, values, clock, instants, timezone)
    if timezone:
        offsets = offset_of(instants.dt.convert_time_zone(timezone))
    else:
        offsets = written_offsets(table.frame, columns, clock)
    if instants.has_nulls():
        offsets = offsets.set(instants.is_null(), None)
    return EventTimes(
        instants,
        offsets,
        columns,
        began.local.fill_null(instants.dt.replace_time_zone(None)) if began else instants,
        start_columns,
        in_progress,
        time_format,
        clock.date_format,
        timezone,
        notes,
    )


def _read(values: pl.Series, reading: Reading, layout: Layout | None) -> tuple[Clock, str | None]:
    if values.dtype != pl.String:
        return clock_of(values), None
    if layout and layout.time_format and not reading.time_format:
        clock = read_clock(values, layout.time_format, None)
        if clock.local.null_count() == values.null_count():
            return clock, layout.time_format
    clock = read_clock(values, reading.time_format, layout.date_format if layout else None)
    # Settings made for a CSV export still fit the same log as XES or as a workbook.
    if reading.time_format and not clock.local.count() and values.str.contains(_ISO_DATE).all():
        return read_clock(values, None, None), None
    return clock, reading.time_format


def _read_starts(
    starts: pl.Series, time_format: str | None, ends: Clock, layout: Layout | None
) -> Clock | None:
    if starts.dtype != pl.String:
        return clock_of(starts)
    usual = ends.date_format or (layout.date_format if layout else None)
    try:
        return read_clock(starts, time_format, usual)
    except AmbiguousDatesError:
        if not ends.local.count():
            raise
        return None


def _placeholders(local: pl.Series) -> pl.Series:
    """What systems write for no time. A zero is the start of 1970, unless a log is set then."""
    unreal = ~local.dt.year().is_between(*_REAL_YEARS)
    zero = (local - _EPOCH).abs() < _DAY
    if not ((local.dt.year() == _EPOCH.year) & ~zero).any():
        unreal |= zero
    return unreal.fill_null(False)


def _unreadable(
    table: Table, values: pl.Series, unread: pl.Series, time_format: str | None
) -> CasecastError:
    column = table.frame[ACTIVITY].filter(unread)[0] if table.milestones else values.name
    value = quoted(values.filter(unread)[:1])
    fault = f"The value {value} of {quoted([column])} at {table.place(unread)}"
    # A word among the digits of a date, such as "März".
    word = re.search(r"\d\W+([^\W\d]{3,})\W+\d", str(values.filter(unread)[0]))
    if word and not _ENGLISH.match(word[1]) and word[1] not in (time_format or ""):
        return CasecastError(
            f"{fault} has {quoted([word[1]])} in it, and only English names of months are read. "
            "Export the dates as numbers, such as 2024-03-13."
        )
    if time_format:
        return CasecastError(
            f"{fault} does not fit the {setting('time_format')} {quoted([time_format])}."
        )
    if unread.sum() < values.count():
        return CasecastError(
            f"{fault} is not a time, or is not spelled like the others. Correct it, or give the "
            f"spelling with {setting('time_format')}."
        )
    return CasecastError(
        f"{fault} is not a time in a known spelling. Give the spelling with "
        f"{setting('time_format')}, such as '%d/%m/%Y %H:%M' or '%s' for a count of seconds, "
        f"or name another column with {setting('time')}."
    )
