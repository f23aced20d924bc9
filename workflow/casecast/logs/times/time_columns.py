"""Finding the columns of the time by their values, and joining a date to its time of day."""

import re

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import matching, setting
from casecast.logs.times.spellings import looks_dated
from casecast.logs.values import as_text, sample_of, without_blanks
from casecast.messages import quoted

_BARE_DATE = r"^[^:]+([ T]00:00:00(\.0+)?)?$"
_TIME_OF_DAY = r"(?i)^(1899-12-3[01] )?(\d\d?:\d\d[\d:.,]*\s?([ap]m)?)$"
"""Excel gives a time of day the date on which its calendar starts."""
_CLOCK_NAME = re.compile(r"(?i)^(start|event|activity)?[\W_]*(time|hour|uhrzeit|heure|hora|tijd)$")
_START_NAME = re.compile(r"(?i)start|begin")
_END_NAME = re.compile(r"(?i)(?<![a-z])end|end$|complet|finish|stop")


def dated_column(frame: pl.DataFrame) -> list[str]:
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


def with_partner(frame: pl.DataFrame, columns: list[str], guessed: bool) -> list[str]:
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
    if not (guessed and _holds(frame[columns[0]], _BARE_DATE)):
        return columns
    # The names say nothing, but a column of bare dates needs the hours that another holds.
    hours = [column.name for column in frame if _holds(column, _TIME_OF_DAY)]
    # Hours may also be a duration, or an end that falls on the next day.
    if hours[1:] or not all(map(_CLOCK_NAME.search, hours)):
        raise CasecastError(
            f"The column {quoted(columns)} holds dates, and {quoted(hours)} may hold their times "
            f"of day. Name the date, or the date and then one of those, with {setting('time')}."
        )
    return [*columns, *hours]


def start_clock(frame: pl.DataFrame, columns: list[str]) -> str | None:
    """The column of starting hours, if `columns` are the day of a start and the hour of an end."""
    if len(columns) != 2 or _END_NAME.search(columns[0]) or not _END_NAME.search(columns[1]):
        return None
    named = (name for name in frame.columns if _START_NAME.search(name) and name not in columns)
    return next((name for name in named if _holds(frame[name], _TIME_OF_DAY)), None)


def joined(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    """The times as one column: text, unless the file has typed them."""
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


def _holds(column: pl.Series, pattern: str) -> bool:
    sample = sample_of(column)
    return len(sample) > 0 and sample.str.contains(pattern).all()
