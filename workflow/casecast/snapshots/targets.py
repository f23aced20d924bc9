"""The things to predict, and their labels. Every learner gets the same ones."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.logs.schema import ACTIVITY, END, TIME
from casecast.snapshots.censoring import Durations
from casecast.snapshots.prefixes import Rows
from casecast.snapshots.splits import Fold
from casecast.snapshots.survival import TimeBins
from casecast.snapshots.transitions import Codes, Transitions
from casecast.vocabulary import Vocabulary

LONGEST_CONTINUATION = 200
LIKELIEST = 3

PartialLabels = tuple[Rows, Float[np.ndarray, "prefixes classes"]]


@dataclass(frozen=True)
class Targets:
    """The next activity is one of `classes`. Each of the other targets is a run of binary outputs.

    In order, those are the hazards of the next event's time, the hazards of the case's end, and
    for each outcome whether it still occurs. A target that is not asked for has no outputs.
    """

    classes: list[str]
    """The activities of the training cases, then whatever else followed them, such as END."""
    continuation: int = 0
    """The most events in a continuation."""
    next_time: TimeBins = field(default_factory=lambda: TimeBins([]))
    remaining_time: TimeBins = field(default_factory=lambda: TimeBins([]))
    outcomes: list[str] = field(default_factory=list)

    @classmethod
    def next_activity(cls, train: Fold) -> Self:
        activities = Vocabulary.of(train.events[ACTIVITY]).values
        others = {END, *Vocabulary.of(train.prefixes["next"]).values} - {*activities}
        return cls(activities + sorted(others))

    @classmethod
    def every(cls, train: Fold, outcomes: list[str]) -> Self:
        """All that a forecast holds. A log without times has no durations to learn."""
        longest = min(int(train.prefixes["length"].to_numpy().max()), LONGEST_CONTINUATION)
        durations, timed = Durations.of(train.events, train.prefixes), train.events[TIME].count()
        wait, remaining = (
            TimeBins.fit(seen) if timed else TimeBins([])
            for seen in (durations.wait, durations.remaining)
        )
        classes = cls.next_activity(train).classes
        return cls(classes, longest, wait, remaining, outcomes)

    @property
    def end(self) -> int:
        return self.classes.index(END)

    @property
    def binary_outputs(self) -> int:
        return len(self.next_time) + len(self.remaining_time) + len(self.outcomes)

    def split(self, binary: np.ndarray) -> list[np.ndarray]:
        """The columns of the next event's time, of the remaining time, and of the outcomes."""
        return np.split(binary, np.cumsum([len(self.next_time), len(self.remaining_time)]), axis=1)

    def codes(self, activities: pl.Series) -> Codes:
        """Each activity's class; -1 where it is missing or training did not see it."""
        return Vocabulary(self.classes).codes(activities)

    def labels(self, fold: Fold) -> Codes:
        """The class that followed each prefix, or -1. Only those of `fold.scored` count."""
        return self.codes(fold.prefixes["next"])

    def binary_labels(self, fold: Fold) -> Int[np.ndarray, "prefixes binary_outputs"]:
        """1, 0, or -1 where censoring or delayed entry leaves it unknown."""
        seen = Durations.of(fold.events, fold.prefixes)
        columns = [
            self.next_time.labels(seen.wait, seen.followed, seen.delay),
            self.remaining_time.labels(seen.remaining, seen.finished, seen.delay),
        ]
        for activity in self.outcomes:
            so_far = np.cumsum((fold.events[ACTIVITY] == activity).to_numpy())
            # A running case can only ever be labelled 1, so counting it would inflate every chance.
            known = seen.finished & (seen.delay == 0)
            columns.append(np.where(known, so_far[seen.last] > so_far, np.int8(-1)))
        return np.column_stack(columns)

    def partial_labels(self, fold: Fold) -> PartialLabels | None:
        """The last prefixes of running cases, and each class's chance of taking so long to come.

        Near the end of an export only the quick next steps have been seen. A learner that had those
        alone would tie them to whatever is recent, such as this year's prices.
        """
        seen = Durations.of(fold.events, fold.prefixes)
        rows = np.flatnonzero(~seen.followed & ~np.isnan(seen.wait))
        if not len(rows):
            return None
        last = self.codes(fold.events[ACTIVITY][rows])
        likelihoods = self.transitions(fold).survival(last, seen.wait[rows], len(self.classes))
        likelihoods[:, self.end] = 0  # A running case goes on.
        known = likelihoods.any(axis=1)
        return rows[known], likelihoods[known].astype(np.float32)

    def transitions(self, fold: Fold) -> Transitions:
        rows, waits = fold.scored, Durations.of(fold.events, fold.prefixes).wait
        last = self.codes(fold.events[ACTIVITY])
        return Transitions.fit(last[rows], self.labels(fold)[rows], waits[rows])


def likeliest(
    classes: list[str], probabilities: Float[np.ndarray, "prefixes classes"]
) -> pl.DataFrame:
    """The columns `next_activity` and `probability`, and the same with `_2` and `_3`."""
    columns, names = {}, pl.Series(classes)
    for rank, chosen in enumerate(np.argsort(-probabilities, axis=1, kind="stable").T[:LIKELIEST]):
        suffix = f"_{rank + 1}" if rank else ""
        columns[f"next_activity{suffix}"] = names[chosen]
        chances = probabilities[np.arange(len(chosen)), chosen]
        columns[f"probability{suffix}"] = pl.Series(chances, dtype=pl.Float64)
    return pl.DataFrame(columns)
