"""Finding attributes that give the future away."""

import numpy as np
import polars as pl

from casecast.logs.case_level import is_case_level
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.logs.values import as_text

_CORRELATION = 0.99
_FEWEST_TO_CORRELATE = 10
_MOST_TO_CORRELATE = 200_000
_TRANSITION = r"(?:>|\u2192| to )([^>\u2192]+)$"
_DURATION_PARTS = {
    **{
        rf"(?i)([0-9.,]+) ?(?:{unit})s?(?:[^a-z]|$)": seconds
        for unit, seconds in {
            "w|week": 604_800,
            "d|day": 86_400,
            "h|hr|hour": 3600,
            "m|min|minute": 60,
            "s|sec|second": 1,
        }.items()
    },
    r"(\d+):\d\d(?::\d\d)?": 3600,
    r"\d+:(\d\d)(?::\d\d)?": 60,
    r"\d+:\d\d:(\d\d)": 1,
}
_CASE_ATTRIBUTE = (
    "Has one value for a whole case, and the log does not say when that became known. "
    "If it is known when a case starts, list it in `case_attributes`."
)


class Leaks:
    """What follows each event of a log, to hold attributes against."""

    def __init__(self, events: pl.DataFrame) -> None:
        has_next = pl.col(CASE) == pl.col(CASE).shift(-1)
        following = pl.col(ACTIVITY).shift(-1)
        steps = events.select(
            TIME,
            case=pl.col(CASE).rle_id(),
            next=pl.when(has_next & (following != pl.col(ACTIVITY))).then(following),
        )
        time = pl.col(TIME).to_physical()
        self._case = steps["case"]
        self._time = steps[TIME]
        self._rows = _spread(events.height)
        self._next = steps["next"].gather(self._rows)
        self._targets = steps.select(
            (time.shift(-1) - time).over("case").alias("the time to the next event"),
            (time.max().over("case") - time).alias("the time left in the case"),
            pl.int_range(pl.len()).reverse().over("case").alias("the events left in the case"),
        )[self._rows]

    def reason(self, column: pl.Series) -> str | None:
        """Why this attribute must not be used, if there is a reason."""
        if column.name.startswith("case:") or is_case_level(self._case, column):
            return _CASE_ATTRIBUTE
        if column.dtype != pl.Datetime and self._names_next_activity(column):
            return "Names the next activity, so it was filled in afterwards."
        if target := self._tracked(column):
            return f"Rises or falls with {target}, so it was worked out afterwards."
        return None

    def _names_next_activity(self, column: pl.Series) -> bool:
        value, following = as_text(column.gather(self._rows)).str.to_lowercase(), self._next
        following = following.str.to_lowercase()
        named = (value == following) | following.str.starts_with(pl.lit(value + "+"))
        # A transition, such as "Open -> Close".
        named |= (
            value.str.extract(_TRANSITION).str.strip_chars().eq_missing(following)
            & following.is_not_null()
        )
        return named.sum() > following.count() / 2

    def _tracked(self, column: pl.Series) -> str | None:
        values = column.gather(self._rows)
        if column.dtype == pl.Datetime:
            # The time of the next event gives its secret away once the present is subtracted.
            readings = [values, values - self._time.gather(self._rows)]
        else:
            readings = [values.cast(pl.Float64, strict=False)]
        if column.dtype == pl.String:
            readings.append(_spelled_seconds(values))
        for reading in readings:
            for target in self._targets:
                if abs(_rank_correlation(reading.to_physical(), target)) > _CORRELATION:
                    return target.name
        return None


def _spelled_seconds(text: pl.Series) -> pl.Series:
    """Durations such as "3 days 4 hours", "2d 5h" and "76:05:00"."""
    parts = (
        text.str.extract(pattern).str.replace(",", ".").cast(pl.Float64, strict=False) * seconds
        for pattern, seconds in _DURATION_PARTS.items()
    )
    found = pl.DataFrame({str(number): part for number, part in enumerate(parts)})
    spelled = pl.any_horizontal(pl.all().is_not_null())
    return found.select(pl.when(spelled).then(pl.sum_horizontal(pl.all()))).to_series()


def _spread(events: int) -> pl.Series:
    """All rows, or in a large log enough of them, drawn the same way every time."""
    if events <= _MOST_TO_CORRELATE:
        return pl.Series(np.arange(events))
    return pl.Series(np.sort(np.random.default_rng(0).choice(events, _MOST_TO_CORRELATE, False)))


def _rank_correlation(first: pl.Series, second: pl.Series) -> float:
    pairs = pl.DataFrame({"first": first, "second": second}).drop_nulls()
    if pairs.height < _FEWEST_TO_CORRELATE:
        return 0.0
    return pairs.select(pl.corr("first", "second", method="spearman").fill_nan(0)).item() or 0.0
