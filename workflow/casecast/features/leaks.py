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
"""Where a value such as "Open -> Close" leads."""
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
        self._case = events[CASE].rle_id()
        self._rows = _spread(events.height)
        case, time = pl.col(CASE), pl.col(TIME).to_physical()
        following = pl.when(case == case.shift(-1)).then(pl.col(ACTIVITY).shift(-1))
        steps = events.select(ACTIVITY, TIME, self._case.alias(CASE))
        changes = steps.select(pl.when(following != pl.col(ACTIVITY)).then(following))
        self._next = changes.to_series()[self._rows].str.to_lowercase()
        self._time = steps[TIME][self._rows]
        self._targets = steps.select(
            pl.when(case == case.shift(-1))
            .then(-time.diff(-1))
            .alias("the time to the next event"),
            (time.max().over(CASE) - time).alias("the time left in the case"),
            pl.int_range(pl.len()).reverse().over(CASE).alias("the events left in the case"),
        )[self._rows]

    def reason(self, column: pl.Series) -> str | None:
        """Why this attribute must not be used, if there is a reason."""
        if column.name.startswith("case:") or is_case_level(self._case, column):
            return _CASE_ATTRIBUTE
        values = column[self._rows]
        if column.dtype != pl.Datetime and self._names_next_activity(values):
            return "Names the next activity, so it was filled in afterwards."
        for reading in self._as_numbers(values):
            for target in self._targets:
                if abs(_rank_correlation(reading, target)) > _CORRELATION:
                    return f"Rises or falls with {target.name}, so it was worked out afterwards."
        return None

    def _names_next_activity(self, values: pl.Series) -> bool:
        pairs = pl.DataFrame({"value": values, "next": self._next}).drop_nulls()
        pairs = pairs.group_by("value", "next").len()
        value, following = as_text(pairs["value"]).str.to_lowercase(), pl.col("next")
        named = pairs.filter(
            (following == value)
            | following.str.starts_with(pl.lit(value + "+"))
            | (following == value.str.extract(_TRANSITION).str.strip_chars())
        )
        return named["len"].sum() > self._next.count() / 2

    def _as_numbers(self, values: pl.Series) -> list[pl.Series]:
        if values.dtype == pl.Datetime:
            # The time of the next event gives its secret away once the present is subtracted.
            return [values.to_physical(), (values - self._time).to_physical()]
        numbers = values.cast(pl.Float64, strict=False)
        if values.dtype != pl.String:
            return [numbers]
        distinct = values.unique()
        return [numbers, values.replace_strict(distinct, _spelled_seconds(distinct))]


def _spelled_seconds(text: pl.Series) -> pl.Series:
    """Durations such as "3 days 4 hours", "2d 5h" and "76:05:00"."""
    parts = [
        pl.col("text").str.extract(pattern).str.replace(",", ".").cast(pl.Float64, strict=False)
        * seconds
        for pattern, seconds in _DURATION_PARTS.items()
    ]
    spelled = pl.coalesce(parts).is_not_null()
    return text.to_frame("text").select(pl.when(spelled).then(pl.sum_horizontal(parts))).to_series()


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
