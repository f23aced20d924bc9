"""Finding the columns of the time by their values, and joining a date to its time of day."""

import re

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import ROW_FOR_EACH_CASE, matching, plain, setting, usually_named
from casecast.logs.event_log import Layout
from casecast.logs.schema import TIME
from casecast.logs.times.spellings import looks_dated
from casecast.logs.values import as_text, sample_of, without_blanks
from casecast.messages import quoted

_BARE_DATE = r"^[^:]+([ T]00:00:00(\.0+)?)?$"
_TIME_OF_DAY = r"(?i)^(1899-12-3[01] )?(\d\d?:\d\d[\d:.,]*\s?([ap]m)?)$"
"""Excel gives a time of day the date on which its calendar starts."""
_COMPACT_CLOCK = r"^[0-9]{1,6}(\.0)?$"
"""As SAP has it, often without its leading zeros: 80211 is 08:02:11."""
_CLOCK_NAME = re.compile(r"(?i)^(start|event|activity)?[\W_]*(time|hour|uhrzeit|heure|hora|tijd)$")
_START_NAME = re.compile(r"(?i)start|begin")
_END_NAME = re.compile(r"(?i)(?<![a-z])end|end$|complete?|finish|stop|closed|until|[\W_]to$")
_USUAL_START = re.compile(
    r"(time|valid)?(start|started|begin|opened|from)(at|on|date|time|datetime|timestamp)?"
)
_DATE_NAME = re.compile(r"(?i)dat(e|um)?$")
_COMPACT_DATE = r"^(19|20)\d\d[01]\d[0-3]\d$"
_VARYING_CASES = 0.05


def dated_column(frame: pl.DataFrame) -> list[str]:
    """Where no name is a usual one, the column that gives most events a date."""
    filled = [
        column
        for column in frame
        if not column.name.startswith(("case:", "(case) "))
        and (looks_dated(column) or _DATE_NAME.search(column.name))
        and as_text(column).count() > frame.height / 2
    ]
    # Eight digits are a date, and no order number, only if the name says so.
    dated = [column.name for column in filled if looks_dated(column)] or [
        column.name for column in filled if _holds(column, _COMPACT_DATE)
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
        (name, name.replace("dat", "zet")),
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


def find_start(
    frame: pl.DataFrame, columns: list[str], cases: pl.Series, layout: Layout | None
) -> list[str]:
    """The columns that say when each step began, if `columns` say when it ended."""
    if layout and layout.start is not None:
        found = [matching(name, frame.columns) for name in layout.start]
        return [name for name in found if name] if all(found) and found != columns else []
    if not columns or not (_END_NAME.search(columns[-1]) or columns == [TIME]):
        return []
    others = [name for name in frame.columns if name not in columns]
    if columns[1:] and not _END_NAME.search(columns[0]):
        # One date serves both the start and the end.
        hours = [n for n in others if _START_NAME.search(n) and _holds(frame[n], _TIME_OF_DAY)]
        return [columns[0], hours[0]] if hours else []
    twin = plain(_END_NAME.sub("start", columns[0]))
    named = [name for name in others if plain(name) == twin or _USUAL_START.fullmatch(plain(name))]
    if columns != [TIME]:
        # Beside an end, a plain name such as EVENTTIME is the start.
        named += [name for name in usually_named("time", others) if not _END_NAME.search(name)]
    for name in named:
        start = with_partner(frame, [name], guessed=False)
        if _varies_within_cases(joined(frame, start, None), cases):
            return start
    return []


def _varies_within_cases(starts: pl.Series, cases: pl.Series) -> bool:
    """The start of a whole case has such a name too, but is the same on all its rows."""
    given = pl.DataFrame({"case": cases, "start": starts}).drop_nulls()
    counts = given.group_by("case").agg(pl.len(), pl.n_unique("start")).filter(pl.col("len") > 1)
    return given.height > 0 and (counts["start"] > 1).sum() >= _VARYING_CASES * counts.height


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
        if len(columns) == 2 and _holds(of_day, _COMPACT_CLOCK):
            of_day = _spelled_out(of_day.str.strip_suffix(".0"), time_format)
        text = text.str.replace(r"[ T]00:00:00(\.0+)?$", "") + (" " + of_day).fill_null("")
    return text


def _spelled_out(clock: pl.Series, time_format: str | None) -> pl.Series:
    """Pad a compact time of day. It stays as it is where 1530 may be 15:30 or 00:15:30."""
    if time_format:
        return clock.str.zfill(6) if "%H%M%S" in time_format else clock
    if not (clock.str.len_bytes() > 4).any():
        return clock
    return clock.str.zfill(6).str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3")


def _is_compact_clock(dates: pl.Series, hours: pl.Series) -> bool:
    """Small numbers may as well be minutes spent, unless the date is compact too."""
    long = as_text(hours).str.contains(r"^[0-9]{5}").any() or _holds(dates, _COMPACT_DATE)
    return _holds(dates, _BARE_DATE) and _holds(hours, _COMPACT_CLOCK) and long


def _holds(column: pl.Series, pattern: str) -> bool:
    sample = sample_of(column)
    return len(sample) > 0 and sample.str.contains(pattern).all()
