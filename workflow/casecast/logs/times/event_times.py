"""The time of each event, from the columns that hold it."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import setting
from casecast.logs.event_log import Layout
from casecast.logs.schema import OFFSET, TIME
from casecast.logs.table import Table
from casecast.logs.times.spellings import Clock, clock_of, offset_of, read_clock, to_utc
from casecast.logs.times.time_columns import dated_column, joined, start_clock, with_partner
from casecast.logs.values import as_text, without_blanks
from casecast.messages import counted, quoted
from casecast.settings import Reading

_DAY = timedelta(days=1)
_REAL_YEARS = (1901, 2261)
"""Databases write 1753, 1900 or 9999 for no date."""
_CLOCK_SLACK = timedelta(hours=1)
"""An end may stand this far before its start on the same day: by rounding, or in autumn."""
_ISO_DATE = r"^\d{4}-\d\d-\d\d[T ]"


@dataclass(frozen=True)
class EventTimes:
    instants: pl.Series
    offsets: pl.Series
    columns: list[str]
    time_format: str | None = None
    date_format: str | None = None
    timezone: str | None = None
    notes: list[str] = field(default_factory=list)


def read_event_times(
    table: Table, cases: pl.Series, columns: list[str], reading: Reading, layout: Layout | None
) -> EventTimes:
    timezone = _checked(reading.timezone or (layout.timezone if layout else None))
    if not columns and (layout is None or layout.time):
        columns = dated_column(table.frame)
    columns = with_partner(table.frame, columns, guessed=not (reading.time or layout))
    values = joined(table.frame, columns)
    if values.null_count() == len(values):
        note = (
            "Found no times, so events keep their order in the file. "
            f"If a column holds them, name it with {setting('time')}."
        )
        never = values.clear().cast(pl.Int32).clear(table.frame.height)
        return EventTimes(never.cast(pl.Datetime("us", "UTC")), never, columns, notes=[note])

    # A frame's column names its zone, unless that is UTC, which any zone may be stored in.
    if not timezone and isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone != "UTC":
        timezone = values.dtype.time_zone
    clock, time_format = _read(values, reading, layout)
    if (unread := clock.local.is_null() & values.is_not_null()).any():
        raise _unreadable(table, values, unread, time_format)
    notes = [clock.note] if clock.note else []
    if columns[1:]:
        clock, changes = _settle_hours(table, cases, columns, clock, time_format)
        notes += changes
    unreal = ~clock.local.dt.year().is_between(*_REAL_YEARS).fill_null(True)
    if 0 < unreal.sum() < clock.local.count():
        example = quoted(as_text(values.filter(unreal)[:1]))
        notes.append(f"Took {counted(int(unreal.sum()), 'time')} such as {example} as missing.")
        values = values.set(unreal, None)
        clock = replace(clock, local=clock.local.set(unreal, None))

    instants = to_utc(clock, timezone)
    notes += _check_zone(table, values, clock, instants, timezone)
    if timezone:
        offsets = offset_of(instants.dt.convert_time_zone(timezone))
    else:
        offsets = _written_offsets(table.frame, columns, clock)
    if instants.has_nulls():
        offsets = offsets.set(instants.is_null(), None)
    return EventTimes(instants, offsets, columns, time_format, clock.date_format, timezone, notes)


def _checked(timezone: str | None) -> str | None:
    try:
        if timezone:
            pl.Series(dtype=pl.Datetime).dt.replace_time_zone(timezone)
    except pl.exceptions.PolarsError:
        raise CasecastError(
            f"The {setting('timezone')} {quoted([timezone])} is unknown. "
            "Give a name such as Europe/Amsterdam, America/New_York or UTC."
        ) from None
    return timezone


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


def _unreadable(
    table: Table, values: pl.Series, unread: pl.Series, time_format: str | None
) -> CasecastError:
    fault = (
        f"The value {quoted(values.filter(unread)[:1])} of {quoted([values.name])} "
        f"at {table.place(unread)}"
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


def _settle_hours(
    table: Table, cases: pl.Series, columns: list[str], clock: Clock, time_format: str | None
) -> tuple[Clock, list[str]]:
    """Mend what joining a date to a time of day gets wrong, and say what was changed."""
    notes, days = [], clock.local.dt.date()
    has_hour = without_blanks(as_text(table.frame[columns[1]])).is_not_null()
    if (overnight := has_hour & _ends_next_day(table.frame, columns, clock, time_format)).any():
        notes.append(
            f"Moved {counted(int(overnight.sum()), 'time')} in {quoted(columns[1:])} to the next "
            f"day, for being before the start, first at {table.place(overnight)}."
        )
        clock = replace(clock, local=(clock.local + _DAY).zip_with(overnight, clock.local))
    if (hourless := ~has_hour & days.is_not_null()).any():
        notes.append(
            f"Kept {counted(int(hourless.sum()), 'event')} without a time of day in file order "
            f"within the day, first at {table.place(hourless)}."
        )
        events = pl.DataFrame({"case": cases, "day": days, "has_hour": has_hour})
        beside = pl.when("has_hour").then("row").forward_fill().backward_fill().over("case", "day")
        rows = events.with_row_index("row").select(pl.coalesce(beside, "row")).to_series()
        clock = replace(clock, local=clock.local[rows], offset=clock.offset[rows])
    return clock, notes


def _ends_next_day(
    frame: pl.DataFrame, columns: list[str], ends: Clock, time_format: str | None
) -> pl.Series:
    """Which events run past midnight, where one date serves both a start and an end."""
    if (start := start_clock(frame, columns)) is None:
        return pl.repeat(False, frame.height, eager=True)
    starts = read_clock(joined(frame, [columns[0], start]), time_format, ends.date_format)
    return (starts.local - ends.local > _CLOCK_SLACK).fill_null(False)


def _check_zone(
    table: Table, values: pl.Series, clock: Clock, instants: pl.Series, timezone: str | None
) -> list[str]:
    """Refuse the times without an offset that cannot be placed, and say how the rest were."""
    bare = clock.offset.is_null() & values.is_not_null()
    if not bare.any():
        return []
    if not timezone:
        if bare.sum() < values.count():
            raise CasecastError(
                f"The time {quoted(values.filter(bare)[:1])} at {table.place(bare)} has no offset, "
                f"though others do. Give its zone with {setting('timezone')}."
            )
        return [
            "The times have no offset and were read as UTC, so their hours stay as written. "
            f"Give their zone with {setting('timezone')}."
        ]
    if (skipped := bare & instants.is_null()).any():
        raise CasecastError(
            f"The time {quoted(values.filter(skipped)[:1])} at {table.place(skipped)} does not "
            f"exist in {timezone}, where clocks went forward then. Check {setting('timezone')}."
        )
    notes = [f"Read times without an offset as {timezone}."]
    later = clock.local.dt.replace_time_zone(timezone, ambiguous="latest", non_existent="null")
    if twice := int((bare & (later.to_physical() != instants.to_physical())).sum()):
        notes.append(f"Took {counted(twice, 'time')} in a repeated autumn hour as the first.")
    return notes


def _written_offsets(frame: pl.DataFrame, columns: list[str], clock: Clock) -> pl.Series:
    """Those of the times, unless this is an event table, whose own column holds them."""
    offsets = clock.offset.fill_null(0)
    if OFFSET not in frame or columns != [TIME]:
        return offsets
    kept = as_text(frame[OFFSET]).cast(pl.Int32, strict=False)
    return kept.zip_with((kept.abs() < _DAY.total_seconds()).fill_null(False), offsets)
