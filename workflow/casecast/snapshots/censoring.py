"""What a snapshot has seen of each case, at its end (censoring) and at its start (delayed entry).

A running case has no next event and no end yet, so its durations are only lower bounds. Learning
from finished cases alone would make every forecast too short.
Delayed entry is the opposite bias: see `Snapshot.entries`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Bool

from casecast.logs.schema import END, TIME
from casecast.snapshots.prefixes import Rows, Seconds, seconds
from casecast.snapshots.snapshot import Snapshot


def observed(prefixes: pl.DataFrame, snapshot: Snapshot) -> pl.DataFrame:
    """Add the times between which each case was observed: `entry`, null for always, and `as_of`."""
    time, ends = pl.col(TIME), pl.col("next") == END
    labelled = pl.when(ends).then(time).otherwise(time.shift(-1))
    return (
        prefixes.with_columns(
            snapshot.events[TIME][prefixes["row"]],
            entry=snapshot.entries[prefixes["row"]],
            as_of=pl.lit(snapshot.as_of, snapshot.events[TIME].dtype),
        )
        .with_columns(scored=pl.col("scored") & (labelled >= pl.col("entry")).fill_null(True))
        .drop(TIME)
    )


@dataclass(frozen=True)
class Durations:
    """The time from each prefix to the next event, and to the end of its case.

    Both are NaN after the last event of a finished case, and without times.
    """

    wait: Seconds
    followed: Bool[np.ndarray, " prefixes"]
    """Where there was no next event yet, `wait` is censored."""
    remaining: Seconds
    finished: Bool[np.ndarray, " prefixes"]
    """Where the case is running, `remaining` is censored."""
    delay: Seconds
    """The time from the prefix to its case's entry, or 0."""
    last: Rows
    """The row of the case's last event."""

    @classmethod
    def of(cls, events: pl.DataFrame, prefixes: pl.DataFrame) -> Self:
        cases = prefixes["case"].rle_id().to_numpy()
        last = np.searchsorted(cases, cases, side="right") - 1
        time = seconds(events[TIME])
        # Random folds have no snapshot, and so no time at which their running cases were last seen.
        as_of, entry = (
            seconds(prefixes[name]) if name in prefixes else np.nan for name in ("as_of", "entry")
        )
        ends = prefixes["next"].eq_missing(END).to_numpy()
        followed, finished = np.arange(len(time)) < last, ends[last]
        wait = np.where(followed, np.roll(time, -1), as_of) - time
        remaining = np.where(finished, time[last], as_of) - time
        wait[ends] = remaining[ends] = np.nan
        return cls(wait, followed, remaining, finished, np.fmax(entry - time, 0), last)
