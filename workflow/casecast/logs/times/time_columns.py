"""Finding the columns of the time by their values, and joining a date to its time of day."""

import re

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import ROW_FOR_EACH_CASE, matching, plain, setting
from casecast.logs.schema import TIME
from casecast.logs.times.spellings import looks_dated
from casecast.logs.values import as_text, sample_of, without_blanks
from casecast.messages import quoted

_BARE_DATE = r"^[^:]+([ T]00:00:00(\.0+)?)?$"
_TIME_OF_DAY = r"(?i)^(1899-12-3[01] )?(\d\d?:\d\d[\d:.,]*\s?([ap]m)?)$"
"""Excel gives a time of day the date on which its calendar starts."""
_COMPACT_CLOCK = r"^[0-9]{1,6}$"
"""As SAP has it, often without its leading zeros: 80211 is 08:02:11."""
_CLOCK_NAME = re.compile(r"(?i)^(start|event|activity)?[\W_]*(time|hour|uhrzeit|heure|hora|tijd)$")
_START_NAME = re.compile(r"(?i)start|begin")
_END_NAME = re.compile(r"(?i)(?<![a-z])end|end$|complete?|finish|stop")
_USUAL_START = re.compile(r"(time)?(start|started|begin)(at|on|date|time|datetime|timestamp)?")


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
            f"{setting('time')}: of a start and a completion, the completion. {ROW_FOR_EACH_CASE}"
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
        if len(set(pair)) == 2 and (
            as_text(frame[pair[1]]).str.contains(_TIME_OF_DAY).any()
            or _is_compact_clock(frame[pair[0]], frame[pair[1]])
        ):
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


def find_start(frame: pl.DataFrame, columns: list[str], cases: pl.Series) -> list[str]:
    """The columns that say when each step began, if `columns` say when it ended."""
    if not columns or not (_END_NAME.search(columns[-1]) or columns == [TIME]):
        return []
    named = [name for name in frame.columns if _START_NAME.search(name) and name not in columns]
    if columns[1:] and not _END_NAME.search(columns[0]):
        # One date serves both the start and the end.
        hours = [name for name in named if _holds(frame[name], _TIME_OF_DAY)]
        return [columns[0], hours[0]] if hours else []
    twin = plain(_END_NAME.sub("start", columns[0]))
    for name in named:
        if plain(name) == twin or _USUAL_START.fullmatch(plain(name)):
            start = with_partner(frame, [name], guessed=False)
            # The start of a whole case has such a name too, but is the same on all its rows.
            starts = frame.select(start).with_columns(cases.alias(TIME)).n_unique()
            if starts > cases.n_unique() or starts == len(cases):
                return start
    return []


def joined(frame: pl.DataFrame, columns: list[str], time_format: str | None) -> pl.Series:
    """The times as one column: text, unless the file has typed them."""
    if not columns:
        return pl.Series(dtype=pl.String)
    first = frame[columns[0]]
    if len(columns) == 1 and first.dtype in (pl.Datetime, pl.Date):
        return first
    text = without_blanks(as_text(first))
    for name in columns[1:]:
        of_day = without_blanks(as_text(frame[name])).str.replace(_TIME_OF_DAY, "$2")
        if len(columns) == 2 and of_day.str.contains(_COMPACT_CLOCK).all():
            of_day = of_day.str.zfill(6 if (of_day.str.len_bytes() > 4).any() else 4)
            if not time_format:
                of_day = of_day.str.replace_all(r"(\d\d)", "$1:").str.strip_suffix(":")
        text = text.str.replace(r"[ T]00:00:00(\.0+)?$", "") + (" " + of_day).fill_null("")
    return text


def _is_compact_clock(dates: pl.Series, hours: pl.Series) -> bool:
    """Small numbers may as well be minutes spent, so some must have all of hours to seconds."""
    long = as_text(hours).str.len_bytes() > 4
    return _holds(dates, _BARE_DATE) and _holds(hours, _COMPACT_CLOCK) and long.any()


def _holds(column: pl.Series, pattern: str) -> bool:
    sample = sample_of(column)
    return len(sample) > 0 and sample.str.contains(pattern).all()
