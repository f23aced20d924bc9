"""Reading times, however they are spelled."""

import re
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import setting
from casecast.logs.values import sample_of
from casecast.messages import quoted

_OFFSET = r"(?:Z|UTC|GMT)?\s?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?)?"
_SPELLED = (
    r"(?i-u)^(?<date>[0-9a-z ,./-]+?)(?:(?:T|,? +(?:at )?|[_:])"
    r"(?<hour>\d\d?)[:.](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,:](?<fraction>\d+))?)?"
    rf" ?(?:(?<half>[ap])\.?m\.?)? ?(?<zone>{_OFFSET}))?$"
)
_ISO = r"(?-u)^\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?$"
_LOOKS_DATED = (
    r"(?i)^(\w+,? )?(\d+[-/.]\d\d?[-/.]\d\d|\d\d?\.?[ -]?\p{L}{3,9}\.?[ -]?\d\d"
    r"|\p{L}+ \d\d?,? \d{4})"
)
_COMPACT = r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:[T ]?(\d\d):?(\d\d):?(\d\d)?(Z|[+-]\d{4})?)?$"
_DATE_FORMATS = {
    "%Y-%m-%d": r"^\d{4}-\d\d?-\d\d?$",
    "%d-%m-%Y": r"^\d\d?-\d\d?-\d{4}$",
    "%m-%d-%Y": r"^\d\d?-\d\d?-\d{4}$",
    "%d-%m-%y": r"^\d\d?-\d\d?-\d\d$",
    "%m-%d-%y": r"^\d\d?-\d\d?-\d\d$",
    "%y-%m-%d": r"^\d\d-\d\d-\d\d$",
    "%d-%b-%Y": r"^\d\d?-[a-z]{3}-\d{4}$",
    "%d-%b-%y": r"^\d\d?-[a-z]{3}-\d\d$",
    "%b-%d-%Y": r"^[a-z]{3}-\d\d?-\d{4}$",
    "%Y-%b-%d": r"^\d{4}-[a-z]{3}-\d\d?$",
}
_YEAR_FIRST = "%Y-%m-%d"
EXCEL = "excel"
"""The `time_format` of Excel's day numbers."""
_EXCEL_DAYS_TO_1970 = 25_569
_EXCEL_DAYS_TO_1990, _EXCEL_DAYS_TO_2100 = 32_874, 73_051
_EPOCH_UNITS = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
_PLAUSIBLE_SPAN = timedelta(days=15 * 365)


@dataclass(frozen=True)
class Clock:
    """Times as a file gives them."""

    local: pl.Series
    """What the clock showed; null where the value is missing or cannot be read."""
    offset: pl.Series
    """Seconds ahead of UTC; null where the value does not say."""
    date_format: str | None = None
    note: str | None = None
    hourless: pl.Series | None = None
    """Which values are a date alone, in a spelling that can tell."""


class AmbiguousDatesError(CasecastError):
    """Every date can be read in more than one way."""


def read_clock(text: pl.Series, time_format: str | None, usual: str | None) -> Clock:
    """Read text in `time_format`, or else as it looks. `usual` settles the order of a date."""
    if time_format == EXCEL:
        return _read_excel_days(_as_numbers(text))
    if time_format:
        return _read_format(text, time_format)
    if text.str.contains(_ISO).all():
        return _read_iso(text)
    if text.str.contains(_COMPACT).all():
        compact = text.str.replace(_COMPACT, "$1-$2-$3 $4:$5:$6$7")
        spelled = _read_spelled(compact.str.replace(r" ::$|:$", ""), usual)
        if spelled.local.null_count() == text.null_count() or _read_count(text) is None:
            return spelled
    return _read_count(text) or _read_spelled(text, usual)


def looks_dated(column: pl.Series) -> bool:
    """Whether the first values are dates, or are shaped like them."""
    if column.dtype in (pl.Datetime, pl.Date):
        return True
    sample = sample_of(column)
    return len(sample) > 0 and sample.str.contains(_LOOKS_DATED).all()


def clock_of(times: pl.Series) -> Clock:
    """The clock of a column that is typed as dates or times."""
    if getattr(times.dtype, "time_zone", None) is None:
        return Clock(times.cast(pl.Datetime("us")), _no_offset(times))
    times = times.dt.cast_time_unit("us")
    return Clock(times.dt.replace_time_zone(None), offset_of(times))


def to_utc(clock: Clock, timezone: str | None) -> pl.Series:
    """The instants. One that the zone skipped is null; one that it repeated is the earlier."""
    ahead = (clock.offset.fill_null(0).cast(pl.Int64) * 10**6).cast(pl.Duration("us"))
    instants = (clock.local - ahead).dt.replace_time_zone("UTC")
    if timezone is None:
        return instants
    zoned = clock.local.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    return instants.zip_with(clock.offset.is_not_null(), zoned.dt.convert_time_zone("UTC"))


def offset_of(zoned: pl.Series) -> pl.Series:
    ahead = zoned.dt.base_utc_offset() + zoned.dt.dst_offset()
    return ahead.dt.total_seconds().cast(pl.Int32)


def _no_offset(like: pl.Series) -> pl.Series:
    return pl.Series(dtype=pl.Int32).clear(len(like))


def _read_format(text: pl.Series, time_format: str) -> Clock:
    if "%Z" in time_format:
        raise CasecastError(
            f"A zone's name (%Z) in the {setting('time_format')} cannot be read: EST or IST means "
            f"several zones. Spell it out in the format, and give it as {setting('timezone')}."
        )
    if ",%f" in time_format:
        text = text.str.replace(r"(:\d\d),(\d)", "$1.$2")
        time_format = time_format.replace(",%f", ".%f")
    # Python's strptime has %f after the point, where polars would count nanoseconds.
    codes = time_format.replace(".%f", "%.f").replace("%z", "%#z")
    try:
        times = text.str.to_datetime(codes, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise CasecastError(
            f"The {setting('time_format')} {quoted([time_format])} cannot be used: "
            f"{str(error).splitlines()[0]}"
        ) from None
    local = times.dt.replace_time_zone(None)
    if "%Y" in codes:
        # %Y also takes the 24 of 01/03/24, as a year of the first century.
        local = local.set(local.dt.year() < 100, None)
    if times.dtype == pl.Datetime("us") and "%s" not in codes:
        return Clock(local, _no_offset(text))
    offset = _seconds_ahead(text.str.extract(r"(Z|[+-]\d\d:?\d\d|[+-]\d\d)$")).fill_null(0)
    return Clock(local + (offset.cast(pl.Int64) * 10**6).cast(pl.Duration("us")), offset)


def _read_iso(text: pl.Series) -> Clock:
    """The spelling of XES, read without the cost of taking each value apart."""
    seconds, tail = text.str.head(19).str.replace(" ", "T", literal=True), text.str.slice(19)
    # Polars reads a format of fixed width five times as fast, and the tails are few.
    tails = tail.drop_nulls().unique()
    fractions = _microseconds(tails.str.extract(r"\.([0-9]+)")).cast(pl.Duration("us"))
    local = seconds.str.to_datetime("%Y-%m-%dT%H:%M:%S", time_unit="us", strict=False, cache=False)
    local += tail.replace_strict(tails, fractions, default=None)
    zone = tail.str.strip_chars_start(".0123456789")
    offset = _seconds_ahead(zone)
    return Clock(local.set((zone != "") & offset.is_null(), None), offset)


def _microseconds(decimals: pl.Series) -> pl.Series:
    return decimals.str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)


def _seconds_ahead(zones: pl.Series) -> pl.Series:
    """Read offsets such as Z, +01:00 and GMT-5; null where there is none, or no possible one."""
    distinct = zones.drop_nulls().unique()
    parts = distinct.str.extract_groups(f"(?i){_OFFSET}").struct.unnest()
    hours, minutes = (pl.col(part).cast(pl.Int32).fill_null(0) for part in ("hours", "minutes"))
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    possible = (distinct != "") & (hours <= 14) & (minutes < 60)
    seconds = parts.select(pl.when(possible).then(sign * (hours * 3600 + minutes * 60))).to_series()
    return zones.replace_strict(distinct, seconds, default=None, return_dtype=pl.Int32)


def _read_count(text: pl.Series) -> Clock | None:
    """Read numbers that count from 1970 or, in days, from Excel's 1900. Their size tells which."""
    if not text.str.contains(r"^[0-9]+([.,][0-9]+)?$").all():
        return None
    numbers = _as_numbers(text)
    # A zero stands for no time.
    counts = numbers.filter(numbers != 0).sort()
    if counts.is_empty():
        return None
    if counts[0] >= _EXCEL_DAYS_TO_1970 and counts[-1] <= _EXCEL_DAYS_TO_2100:
        # These are also the seconds of a working day, which as days scatter over decades.
        if counts[0] < _EXCEL_DAYS_TO_1990 or counts[-1] - counts[0] > _PLAUSIBLE_SPAN.days:
            raise AmbiguousDatesError(
                f"The numbers in {quoted([text.name])}, from {counts[0]:g} to {counts[-1]:g}, may "
                "count seconds or, as Excel does, days. Say which unit is meant: set "
                f"{setting('time_format')} to '%s' for seconds, or to '{EXCEL}' for days."
            )
        return _read_excel_days(numbers)
    for unit, per_second in _EPOCH_UNITS.items():
        if (counts / per_second).is_between(1e8, 4.2e9).all():
            local = (numbers * (10**6 / per_second)).round().cast(pl.Int64).cast(pl.Datetime("us"))
            note = f"Read the times as {unit} since 1970."
            return Clock(local, _no_offset(text).fill_null(0), note=note)
    return None


def _as_numbers(text: pl.Series) -> pl.Series:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _read_excel_days(days: pl.Series) -> Clock:
    days = days.set(~days.is_between(0, 3e6), None)
    milliseconds = ((days - _EXCEL_DAYS_TO_1970) * 86_400_000).round().cast(pl.Int64)
    local = (milliseconds * 1000).cast(pl.Datetime("us"))
    return Clock(local, _no_offset(days), note="Read the times as Excel's day numbers.")


def _read_spelled(text: pl.Series, usual: str | None) -> Clock:
    spaced = text.str.replace_all(r"\s+", " ")
    parts = spaced.str.extract_groups(_SPELLED).struct.unnest()
    date_format, dates = _read_dates(parts["date"], text, usual)
    offset = _seconds_ahead(parts["zone"])

    hour, minute, second = (
        pl.col(part).cast(pl.Int64).fill_null(0) for part in ("hour", "minute", "second")
    )
    half = pl.col("half").str.to_lowercase()
    possible = (hour < pl.when(half.is_null()).then(24).otherwise(13)) & (minute < 60)
    possible |= half.is_null() & (hour == 24) & (minute + second == 0)
    possible &= (second <= 60) & ((pl.col("zone").fill_null("") == "") | offset.is_not_null())
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    fraction = _microseconds(parts["fraction"])
    of_day = ((hour * 3600 + minute * 60 + second) * 10**6 + fraction).cast(pl.Duration("us"))
    local = parts.select(pl.when(possible).then(dates.cast(pl.Datetime("us")) + of_day))
    note = None
    if date_format != _YEAR_FIRST and "%m" in date_format:
        note = f"Read the dates as {_in_words(date_format)}."
    return Clock(local.to_series(), offset, date_format, note, parts["hour"].is_null())


def _read_dates(dates: pl.Series, text: pl.Series, usual: str | None) -> tuple[str, pl.Series]:
    """Find the one order of year, month and day that fits the most dates."""
    distinct = dates.drop_nulls().unique(maintain_order=True)
    tidy = (
        distinct.str.to_lowercase()
        .str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", "")
        .str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
        .str.replace(r"(\d*)([a-z]{3})[a-z]*", "$1-$2-")
        .str.replace_all(r"[ ,./-]+", "-")
        .str.strip_chars("-")
    )
    readings = {
        codes: tidy.set(~tidy.str.contains(shape), None).str.to_date(codes, strict=False)
        for codes, shape in _DATE_FORMATS.items()
    }
    most = max(reading.count() for reading in readings.values())
    fitting = [codes for codes, reading in readings.items() if reading.count() == most]
    if usual in fitting:
        fitting = [usual]
    # Days taken for two-digit years scatter a log over three decades.
    fitting = [codes for codes in fitting if _span(readings[codes]) < _PLAUSIBLE_SPAN] or fitting
    first = fitting[0]
    rival = next((codes for codes in fitting if not readings[codes].equals(readings[first])), None)
    if rival and most == len(distinct):
        example = text.filter(dates == distinct.filter(readings[first] != readings[rival])[0])[0]
        raise AmbiguousDatesError(
            f"Day and month can be read both ways in {quoted([text.name])}: {quoted([example])} "
            f"may be {_in_words(first)} or {_in_words(rival)}, and no other date settles it. "
            f"Set {setting('time_format')}, such as {quoted([_suggest(example, first)])} "
            f"or {quoted([_suggest(example, rival)])}."
        )
    return first, dates.replace_strict(distinct, readings[first], default=None)


def _span(dates: pl.Series) -> timedelta:
    ordered = dates.drop_nulls().sort()
    return ordered[-1] - ordered[0] if len(ordered) else timedelta(0)


def _in_words(date_format: str) -> str:
    words = {"%d": "day", "%m": "month", "%y": "year", "%Y": "year"}
    return "-".join(words[code] for code in date_format.split("-"))


def _suggest(example: str, date_format: str) -> str:
    """Spell a `time_format` for this value."""
    twelve_hours = re.search(r"(?i)[ap]m", example)
    codes = iter([*date_format.split("-"), "%I" if twelve_hours else "%H", "%M", "%S", "%f"])
    example = re.sub(r"(?i)[ap]m", "%p", re.sub(r"(:\d\d\S*?\s?)[+-]\d\d:?\d\d$", r"\1%z", example))
    return re.sub(r"\d+", lambda digits: next(codes, digits[0]), example)
