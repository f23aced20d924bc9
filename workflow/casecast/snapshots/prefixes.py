"""A log's prefixes, and what followed each. A prefix has the row of its last event."""

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.logs.schema import ACTIVITY, CASE, END, IN_PROGRESS, OFFSET, TIME

DAY = 86_400
LOCAL_TIME = pl.col(TIME) + pl.duration(seconds=OFFSET)
"""What the clock showed at an event."""
IS_LAST = pl.col(CASE).ne_missing(pl.col(CASE).shift(-1))
"""Whether an event is the last of its case."""

Seconds = Float[np.ndarray, " prefixes"]
Rows = Int[np.ndarray, " prefixes"]


def list_prefixes(events: pl.DataFrame, running: pl.Series, protocol: str) -> pl.DataFrame:
    """The prefixes that a protocol keeps.

    | column   | holds                                                                        |
    | `row`    | The prefix's last event, in `events`.                                        |
    | `case`   | Its case, as a number.                                                       |
    | `length` | Its number of events.                                                        |
    | `next`   | The activity that followed, or END. Null where a running case has none yet.  |
    | `scored` | Whether `next` is learned from or tested.                                    |
    """
    events = events.select(
        CASE,
        ACTIVITY,
        row=pl.int_range(pl.len(), dtype=pl.UInt32),
        case=pl.col(CASE).rle_id(),
        running=pl.col(CASE).is_in(running.cast(pl.String).implode()),
    ).filter(has_occurred(events, running))
    length, size, following = pl.col("length"), pl.col("size"), pl.col("next")
    prefixes = events.select(
        "row",
        "case",
        "running",
        length=pl.Series(prefix_lengths(events), dtype=pl.UInt32),
        next=pl.col(ACTIVITY).shift(-1),
    ).with_columns(size=pl.len().over("case").cast(pl.Int64))
    match protocol:
        case "complete":
            kept, shortest, last = pl.lit(True), 1, size
        case "paper":
            kept, shortest, last = size.is_between(4, 100), 4, size
        case _:
            # Table 6 comes from code that drops each case's last event and cuts long cases short.
            kept = (size >= 5) & (length <= pl.when(size > 100).then(98).otherwise(size - 1))
            shortest, last = 3, size - 1
    ending = pl.when(~pl.col("running")).then(pl.lit(END))
    return (
        prefixes.filter(kept)
        .with_columns(next=pl.when(length == last).then(ending).otherwise(following))
        .select(
            "row", "case", "length", "next", scored=(length >= shortest) & following.is_not_null()
        )
    )


def without_end(events: pl.DataFrame) -> pl.Series:
    """Which rows are dated at their start, for lack of an end."""
    if IN_PROGRESS not in events:
        return pl.repeat(False, events.height, eager=True)
    return events[IN_PROGRESS].cast(pl.String).eq_missing("true")


def has_occurred(events: pl.DataFrame, running: pl.Series) -> pl.Series:
    """An event is the end of its step. A running case's last row without an end is none yet."""
    unended = without_end(events)
    if unended.any():
        unended &= events.select(IS_LAST & pl.col(CASE).is_in(running.implode())).to_series()
    return ~unended


def prefix_lengths(events: pl.DataFrame) -> Rows:
    rows, cases = np.arange(events.height, dtype=np.int32), events[CASE]
    starts = rows.copy()
    starts[1:] *= (cases[1:] != cases[:-1]).to_numpy()
    return rows + 1 - np.maximum.accumulate(starts)


def last_rows(events: pl.DataFrame) -> Int[np.ndarray, " cases"]:
    """The row of each case's last event."""
    return np.flatnonzero(np.roll(prefix_lengths(events), -1) == 1)


def cases_up_to(events: pl.DataFrame, rows: Rows) -> tuple[pl.DataFrame, Rows]:
    """Only the events that the prefixes which end at `rows` need, and their rows among those."""
    starts = rows + 1 - prefix_lengths(events)[rows]
    opened, closed = (np.bincount(at, minlength=events.height + 1) for at in (starts, rows + 1))
    needed = np.cumsum(opened - closed)[:-1] > 0
    return events.filter(needed), (np.cumsum(needed) - 1)[rows]


def seconds(times: pl.Series) -> Seconds:
    """Since 1970, with NaN for a missing time."""
    return (times.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")
