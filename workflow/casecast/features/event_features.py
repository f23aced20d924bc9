"""Everything that is known about a case at each of its events: the material of `Full`.

This works on arrays and not in a polars query, whose planning alone would take longer than the
rest of one case's forecast.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.logs.schema import ACTIVITY, OFFSET, TIME
from casecast.snapshots.prefixes import DAY, Rows, Seconds, prefix_lengths, seconds
from casecast.snapshots.splits import Fold
from casecast.snapshots.targets import Targets
from casecast.vocabulary import Vocabulary

WEEK = 7 * DAY
START = -2
"""Stands for the activities before a case began. An unseen activity is -1."""
_CHANGES = pl.Series([None, "first", "same", "new", "back", "up", "down"])
_FIRST, _SAME, _NEW, _BACK, _UP, _DOWN = range(1, 7)
_WEEKDAYS = pl.Series([None, "Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"])
"""From 1970-01-01."""


def misleading(train: Fold) -> list[str]:
    """Event features not to learn from: a weekday that does not recur stands for just one date."""
    days = seconds(train.events[TIME].filter(train.prefixes["scored"]).drop_nulls()) // DAY
    return [] if len(days) and np.ptp(days) >= 14 else ["weekday"]


def event_features(
    events: pl.DataFrame, of_events: list[str], of_cases: list[str]
) -> Iterator[pl.Series]:
    """Text and number columns, row by row with `events`. None looks at a later event."""
    position = prefix_lengths(events) - 1
    rows = np.arange(events.height)
    start = rows - position
    time = seconds(events[TIME])
    local = time + events[OFFSET].to_numpy()
    yield _numbers("position", position)
    yield _numbers("repeats", _occurrences(_codes(events[ACTIVITY]), start))
    yield _numbers("elapsed", time - time[start])
    yield _numbers("waiting", np.where(position > 0, time - time[rows - 1], np.nan))
    yield _numbers("hour", local % DAY / 3600)
    yield _WEEKDAYS[np.nan_to_num(local // DAY % 7 + 1).astype(np.uint32)].alias("weekday")

    for name in of_cases:
        yield next(_attribute_features(events[name], position, time))
    for name in of_events:
        yield from _attribute_features(events[name], position, time)


def moment_features(
    events: pl.DataFrame, rows: Rows, idle: Seconds
) -> Float[np.ndarray, "moments 3"]:
    """`idle` seconds after each row: that time, the case's age, and the time since Monday."""
    time = seconds(events[TIME])
    now = time[rows] + idle
    age = now - time[rows + 1 - prefix_lengths(events)[rows]]
    return np.column_stack([idle, age, (now + events[OFFSET].to_numpy()[rows] + 3 * DAY) % WEEK])


def attribute_features(events: pl.DataFrame, name: str) -> Iterator[pl.Series]:
    """An attribute's latest known value at each event, and then how the event changed it."""
    return _attribute_features(events[name], prefix_lengths(events) - 1, seconds(events[TIME]))


def _attribute_features(column: pl.Series, position: Rows, time: Seconds) -> Iterator[pl.Series]:
    name, rows = column.name, np.arange(len(column))
    start, given = rows - position, column.is_not_null().to_numpy()
    if column.dtype.is_temporal():
        # A date counts from its event, so that it does not age.
        column = _numbers(name, seconds(column) - time)
    numeric = column.dtype.is_numeric()
    values = column.to_numpy() if numeric else _codes(column)
    present = ~np.isnan(values) if numeric else values >= 0
    latest = np.maximum.accumulate(np.where(given, rows, start))
    yield (column if given.all() else column[latest]).alias(value_of(name))
    before = np.where((position > 0) & present[latest[rows - 1]], latest[rows - 1], -1)
    if numeric:
        change = np.where(values > values[before], _UP, _DOWN)
    else:
        change = np.where(_occurrences(values, start) == 0, _NEW, _BACK)
    change = np.where(before < 0, _FIRST, np.where(values == values[before], _SAME, change))
    yield _CHANGES[(change * present).astype(np.uint32)].alias(change_of(name))


def value_of(attribute: str) -> str:
    return f"value of {attribute}"


def change_of(attribute: str) -> str:
    return f"change of {attribute}"


def recent_activities(
    events: pl.DataFrame, targets: Targets, count: int
) -> Int[np.ndarray, "events count"]:
    """The classes of each prefix's last activities, the latest first."""
    activities, lengths = targets.codes(events[ACTIVITY]), prefix_lengths(events)
    columns = [np.where(lengths > back, np.roll(activities, back), START) for back in range(count)]
    return np.stack(columns, axis=1)


def _numbers(name: str, values: np.ndarray) -> pl.Series:
    return pl.Series(name, values.astype(np.float64), nan_to_null=True)


def _codes(column: pl.Series) -> Rows:
    return Vocabulary.of(column).codes(column)


def _occurrences(values: Rows, start: Rows) -> Rows:
    """How often each event's value has occurred in its case before."""
    keys, rows = (start << 32) + values, np.arange(len(values))
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    first = keys != keys[rows - 1]
    counts = np.empty_like(rows)
    counts[order] = rows - np.maximum.accumulate(rows * first)
    return counts
