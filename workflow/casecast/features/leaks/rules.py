"""Finding attributes that restate what follows an event.

These rules need no open cases, so they also hold for a log that was cut by hand or has none.
"""

import numpy as np
import polars as pl

from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.logs.values import as_text
from casecast.snapshots.prefixes import IS_LAST, prefix_lengths
from casecast.snapshots.snapshot import Snapshot

_CORRELATION = 0.99
_SAMPLE = 1_000
_MANY_LENGTHS, _FEW_MISSES = 5, 0.1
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


class Leaks:
    """What follows each event of a log, to hold attributes against."""

    def __init__(self, snapshot: Snapshot) -> None:
        events = snapshot.events
        # What is left of a running case is not in the log, though a column may know it.
        self._finished = finished = ~events[CASE].is_in(snapshot.running.implode())
        self._rows = _spread(events.height)
        case, time = pl.col(CASE), pl.col(TIME).to_physical()
        following = pl.when(case == case.shift(-1)).then(pl.col(ACTIVITY).shift(-1))
        steps = events.select(ACTIVITY, TIME, case.rle_id())
        changes = steps.select(pl.when(following != pl.col(ACTIVITY)).then(following))
        self._next = changes.to_series()[self._rows].str.to_lowercase()
        self._ends = steps.select(IS_LAST).to_series()
        self._is_last, self._sizes = self._ends[self._rows], prefix_lengths(events)
        self._time = steps[TIME][self._rows]
        self._targets = steps.select(
            pl.when(case == case.shift(-1))
            .then(-time.diff(-1))
            .alias("the time to the next event"),
            pl.when(finished).then(time.max().over(CASE) - time).alias("the time left in the case"),
            pl.when(finished)
            .then(pl.int_range(pl.len()).reverse().over(CASE))
            .alias("the events left in the case"),
        )[self._rows]

    def reason(self, column: pl.Series) -> str | None:
        """Why this attribute must not be used, if there is a reason."""
        values = column[self._rows]
        if column.dtype != pl.Datetime and self._names_next_activity(values):
            return "Names the next activity, so it was filled in afterwards."
        for reading in self._as_numbers(values):
            for target in self._targets:
                if abs(_rank_correlation(reading, target)) > _CORRELATION:
                    return f"Rises or falls with {target.name}, so it was worked out afterwards."
        if self._marks_last_events(values):
            return "Marks the last row of each case, which is known only afterwards."
        return None

    def tells_length(self, column: pl.Series) -> bool:
        """Whether finished cases that share a value are equally long, as those of a variant are."""
        cases = pl.DataFrame({"value": column, "size": self._sizes})
        shared = cases.filter(self._ends & self._finished).drop_nulls()
        shared = shared.filter(pl.col("value").is_duplicated())
        size, usual = pl.col("size"), pl.col("size").median().over("value")
        misses, otherwise, lengths = shared.select(
            misses=(size != usual).sum(),
            otherwise=(size != size.median()).sum(),
            lengths=usual.n_unique(),
        ).row(0)
        # An honest column may choose among a few ways through the process, but not among so many.
        return lengths >= _MANY_LENGTHS and misses <= _FEW_MISSES * otherwise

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

    def _marks_last_events(self, values: pl.Series) -> bool:
        """By a value, or a blank, that last rows have and others do not, or the other way round."""
        lasts, others = values.filter(self._is_last), values.filter(~self._is_last)
        if min(len(lasts), len(others)) < _FEWEST_TO_CORRELATE:
            return False
        marks = (side.head(_SAMPLE).mode().sort()[:1] for side in (lasts, others))
        shares = (
            [side.eq_missing(mark).to_numpy().mean() for side in (lasts, others)] for mark in marks
        )
        return any(abs(of_lasts - of_others) > _CORRELATION for of_lasts, of_others in shares)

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
