"""The time of each event, from the columns that hold it."""

import re
from dataclasses import dataclass, field, replace

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import matching, setting
from casecast.logs.doubts import refuse_stray_time
from casecast.logs.event_log import Layout
from casecast.logs.schema import OFFSET, TIME
from casecast.logs.table import Table, counted, quoted
from casecast.logs.times import Clock, clock_of, looks_dated, offset_of, read_clock, to_utc
from casecast.logs.values import as_text, without_blanks
from casecast.settings import Reading

_DAY = 24 * 3600
_REAL_YEARS = (1901, 2261)
"""Databases write 1753, 1900 or 9999 for no date."""
_SAMPLE = 100
_BARE_DATE = r"^[^:]+([ T]00:00:00(\.0+)?)?$"
_CLOCK_NAME = re.compile(r"(?i)^(start|event|activity)?[\W_]*(time|hour|uhrzeit|heure|hora|tijd)$")
_ISO_DATE = r"^\d{4}-\d\d-\d\d[T ]"
_TIME_OF_DAY = r"(?i)^(1899-12-3[01] )?(\d\d?:\d\d[\d:.,]*\s?([ap]m)?)$"
"""Excel gives a time of day the date on which its calendar starts."""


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
    table: Table, columns: list[str], reading: Reading, layout: Layout | None
) -> EventTimes:
    timezone = _checked(reading.timezone or (layout.timezone if layout else None))
    if not columns and (layout is None or layout.time):
        columns = _dated_column(table.frame)
    columns = _with_partner(table.frame, columns, guessed=not (reading.time or layout))
    values = _joined(table.frame, columns)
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
    unreal = ~clock.local.dt.year().is_between(*_REAL_YEARS).fill_null(True)
    if 0 < unreal.sum() < clock.local.count():
        example = quoted(as_text(values.filter(unreal)[:1]))
        notes.append(f"Took {counted(int(unreal.sum()), 'time')} such as {example} as missing.")
        values = values.set(unreal, None)
        clock = replace(clock, local=clock.local.set(unreal, None))
    bare = clock.offset.is_null() & values.is_not_null()
    if bare.any():
        notes.append(_note_zone(table, values, bare, timezone))

    instants = to_utc(clock, timezone)
    if timezone and (skipped := instants.is_null() & values.is_not_null()).any():
        raise CasecastError(
            f"The time {quoted(values.filter(skipped)[:1])} at {table.place(skipped)} does not "
            f"exist in {timezone}, where clocks went forward then. Check {setting('timezone')}."
        )
    refuse_stray_time(table, values, instants)
    if timezone:
        later = clock.local.dt.replace_time_zone(timezone, ambiguous="latest", non_existent="null")
        if twice := int((bare & (later.to_physical() != instants.to_physical())).sum()):
            notes.append(f"Took {counted(twice, 'time')} in a repeated autumn hour as the first.")
        offsets = offset_of(instants.dt.convert_time_zone(timezone))
    elif OFFSET in table.frame and columns == [TIME]:
        offsets = as_text(table.frame[OFFSET]).cast(pl.Int32, strict=False)
        offsets = offsets.zip_with((offsets.abs() < _DAY).fill_null(False), clock.offset)
    else:
        offsets = clock.offset
    offsets = offsets.fill_null(0)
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


def _dated_column(frame: pl.DataFrame) -> list[str]:
    """Where no name is a usual one, the column that gives most events a date."""
    dated = [
        column.name
        for column in frame
        if not column.name.startswith(("case:", "(case) "))
        and looks_dated(column)
        and as_text(column).count() > frame.height / 2
    ]
    if dated[1:]:
        raise CasecastError(
            f"The time could be in any of the columns {quoted(dated)}. Choose one with "
            f"{setting('time')}: of a start and a completion, the completion."
        )
    return dated


def _with_partner(frame: pl.DataFrame, columns: list[str], guessed: bool) -> list[str]:
    """Pair a column of dates with one of times of day, as "End Date" with "End Time"."""
    if len(columns) != 1:
        return columns
    name = columns[0].casefold()
    for date, time in (
        (name.replace("time", "date"), name),
        ("date", name),
        (name, name.replace("date", "time")),
    ):
        pair = [column for part in (date, time) if (column := matching(part, frame.columns))]
        if len(set(pair)) == 2 and as_text(frame[pair[1]]).str.contains(_TIME_OF_DAY).any():
            return pair
    # The names say nothing, but a column of bare dates needs the hours that another holds.
    hours = [column.name for column in frame if _holds(column, _TIME_OF_DAY)]
    if guessed and hours and columns[0] not in hours and _holds(frame[columns[0]], _BARE_DATE):
        # Hours may also be a duration, or an end that falls on the next day.
        if len(hours) == 1 and _CLOCK_NAME.search(hours[0]):
            return [*columns, *hours]
        raise CasecastError(
            f"The column {quoted(columns)} holds dates, and {quoted(hours)} may hold their times "
            f"of day. Name the date, or the date and then one of those, with {setting('time')}."
        )
    return columns


def _holds(column: pl.Series, pattern: str) -> bool:
    sample = as_text(column.drop_nulls().head(_SAMPLE)).drop_nulls()
    return len(sample) > 0 and sample.str.contains(pattern).all()


def _joined(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    if not columns:
        return pl.Series(dtype=pl.String)
    first = frame[columns[0]]
    if len(columns) == 1 and first.dtype in (pl.Datetime, pl.Date):
        return first
    text = without_blanks(as_text(first))
    for name in columns[1:]:
        of_day = without_blanks(as_text(frame[name])).str.replace(_TIME_OF_DAY, "$2")
        text = text.str.replace(r"[ T]00:00:00(\.0+)?$", "") + (" " + of_day).fill_null("")
    return text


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


def _note_zone(table: Table, values: pl.Series, bare: pl.Series, timezone: str | None) -> str:
    if timezone:
        return f"Read times without an offset as {timezone}."
    if bare.sum() < values.count():
        raise CasecastError(
            f"The time {quoted(values.filter(bare)[:1])} at {table.place(bare)} has no offset, "
            f"though others do. Give its zone with {setting('timezone')}."
        )
    return (
        "The times have no offset and were read as UTC, so their hours stay as written. "
        f"Give their zone with {setting('timezone')}."
    )
