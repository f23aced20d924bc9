"""What the network is asked beside the next activity, and what the log answers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from casecast.features.event_features import seconds
from casecast.logs.schema import ACTIVITY, END, TIME
from casecast.snapshots.splits import Fold
from casecast.snapshots.survival import Ranges, Seconds


@dataclass(frozen=True)
class Future:
    """What followed each prefix, as far as the log was watched. Durations may be lower bounds."""

    gap: Seconds
    """Until the next event. Like `remaining`, NaN after the last event of a finished case."""
    followed: Bool[np.ndarray, " prefixes"]
    remaining: Seconds
    finished: Bool[np.ndarray, " prefixes"]
    last: Int[np.ndarray, " prefixes"]
    """The row of the case's last event."""

    @classmethod
    def of(cls, fold: Fold) -> Self:
        rows, cases = np.arange(fold.events.height), fold.prefixes["case"].rle_id().to_numpy()
        last = np.searchsorted(cases, cases, side="right") - 1
        time, horizon = seconds(fold.events[TIME]), seconds(fold.prefixes["horizon"])
        ends = fold.prefixes["next"].eq_missing(END).to_numpy()
        followed, finished = rows < last, ends[last]
        gap = np.where(followed, np.roll(time, -1), horizon) - time
        remaining = np.where(finished, time[last], horizon) - time
        gap[ends] = remaining[ends] = np.nan
        return cls(gap, followed, remaining, finished, last)

    def still_occurs(self, events: pl.DataFrame, activity: str) -> Bool[np.ndarray, " prefixes"]:
        so_far = np.cumsum((events[ACTIVITY] == activity).to_numpy())
        return so_far[self.last] > so_far


@dataclass(frozen=True)
class Questions:
    """In the order of the network's outputs. A log without times has no ranges."""

    gap: Ranges
    remaining: Ranges
    outcomes: list[str]

    @classmethod
    def fit(cls, train: Fold, outcomes: list[str]) -> Self:
        if train.events[TIME].is_null().all():
            return cls(Ranges([]), Ranges([]), outcomes)
        future = Future.of(train)
        return cls(Ranges.fit(future.gap), Ranges.fit(future.remaining), outcomes)

    def __len__(self) -> int:
        return len(self.gap) + len(self.remaining) + len(self.outcomes)

    @property
    def timed(self) -> bool:
        return bool(self.gap)

    def answers(self, train: Fold) -> Int[np.ndarray, "prefixes questions"]:
        future = Future.of(train)
        # A running case can only ever answer yes, so counting it would inflate every chance.
        outcomes = [
            np.where(future.finished, future.still_occurs(train.events, activity), np.int8(-1))
            for activity in self.outcomes
        ]
        unwatched = np.fmax(seconds(train.prefixes["entry"]) - seconds(train.events[TIME]), 0)
        gap = self.gap.answers(future.gap, future.followed, unwatched)
        remaining = self.remaining.answers(future.remaining, future.finished, unwatched)
        return np.column_stack([gap, remaining, *outcomes])

    def split(self, logits: Float[np.ndarray, "prefixes questions"]) -> list[np.ndarray]:
        """The logits of the gap, of the remaining time and of the outcomes."""
        return np.split(logits, np.cumsum([len(self.gap), len(self.remaining)]), axis=1)
