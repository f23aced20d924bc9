"""The things to predict, and their labels. Every learner gets the same ones."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.logs.schema import ACTIVITY, END, TIME
from casecast.snapshots.landmarks.moments import while_waiting
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.splits import Fold
from casecast.snapshots.survival import TimeBins
from casecast.snapshots.transitions import Codes, Transitions
from casecast.vocabulary import Vocabulary

LONGEST_CONTINUATION = 200
LIKELIEST = 3
_BIN_SAMPLE = 20_000
_FEWEST_STEPS = 5

PartialLabels = tuple[Rows, Float[np.ndarray, "prefixes classes"]]


@dataclass(frozen=True)
class Targets:
    """The next activity is one of `classes`. Each of the other targets is a run of binary outputs.

    In order, those are the hazards of the next event's time, the hazards of the case's end, and
    for each outcome whether it still occurs. All are those of a case that goes on. A target that is
    not asked for has no outputs.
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
        seen, random = train.durations, np.random.default_rng(0)
        rows, idle = while_waiting(seen, _BIN_SAMPLE)

        def bins(durations: Seconds) -> TimeBins:
            """Fine where the durations of waiting cases are, and reaching the longest of all."""
            at_events = (
                random.choice(durations, _BIN_SAMPLE // 4),
                [np.nanmax(durations, initial=0)],
            )
            return TimeBins.fit(np.concatenate([durations[rows] - idle, *at_events]))

        timed = train.events[TIME].count()
        wait, remaining = (bins(t) if timed else TimeBins([]) for t in (seen.wait, seen.remaining))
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
        """As of each prefix's last event: 1, 0, or -1 where the log does not say."""
        seen = fold.durations
        wait = self.next_time.labels(seen.wait, seen.followed, seen.delay)
        remaining = self.remaining_time.labels(seen.remaining, seen.finished, seen.delay)
        return np.column_stack([wait, remaining, self.outcome_labels(fold)])

    def outcome_labels(self, fold: Fold) -> Int[np.ndarray, "prefixes outcomes"]:
        seen = fold.durations
        # A running case can only ever be labelled 1, so counting it would inflate every chance.
        known = seen.finished & seen.followed & (seen.delay == 0)
        labels = np.empty((len(known), len(self.outcomes)), np.int8)
        for column, activity in zip(labels.T, self.outcomes, strict=True):
            so_far = np.cumsum((fold.events[ACTIVITY] == activity).to_numpy())
            column[:] = np.where(known, so_far[seen.last] > so_far, -1)
        return labels

    def partial_labels(self, fold: Fold, rows: Rows, idle: Seconds) -> PartialLabels:
        """Which of `rows` are still waiting, and each class's chance of taking so long to come.

        That is given the `idle` time which they are seen at.
        Near the end of an export only the quick next steps have been seen. A learner that had those
        alone would tie them to whatever is recent, such as this year's prices.
        """
        seen = fold.durations
        waiting = np.flatnonzero(~seen.followed[rows] & ~np.isnan(seen.wait[rows]))
        likelihoods = np.zeros((len(waiting), len(self.classes)), np.float32)
        if len(waiting):
            last, steps = self.codes(fold.events[ACTIVITY][rows[waiting]]), self.transitions(fold)
            so_far, then = (
                steps.lasting(last, waited[waiting], len(self.classes))
                for waited in (seen.wait[rows], idle)
            )
            so_far[:, self.end] = then[:, self.end] = 0  # A running case goes on.
            # A class that few steps speak for is taken to be as slow as all together.
            waiting, so_far, then = (
                a[so_far.sum(axis=1) >= _FEWEST_STEPS] for a in (waiting, so_far, then)
            )
            overall = so_far.sum(axis=1, keepdims=True) / then.sum(axis=1, keepdims=True)
            likelihoods = (so_far + _FEWEST_STEPS * overall) / (then + _FEWEST_STEPS)
            likelihoods[:, self.end] = 0
        return waiting, likelihoods / likelihoods.max(axis=1, keepdims=True)

    def transitions(self, fold: Fold) -> Transitions:
        rows, last = fold.scored, self.codes(fold.events[ACTIVITY])
        steps = last[rows], self.labels(fold)[rows], fold.durations.wait[rows]
        return Transitions.fit(*steps, np.ones(len(rows)))


def likeliest(
    classes: list[str],
    probabilities: Float[np.ndarray, "prefixes classes"],
    last: np.ndarray | bool = False,
) -> pl.DataFrame:
    """The columns `next_activity` and `probability`, and the same with `_2` and `_3`.

    The classes that are marked in `last` come after all others.
    """
    columns, names = {}, pl.Series(classes)
    for rank, chosen in enumerate(
        np.argsort(last * 2 - probabilities, axis=1, kind="stable").T[:LIKELIEST]
    ):
        suffix = f"_{rank + 1}" if rank else ""
        columns[f"next_activity{suffix}"] = names[chosen]
        chances = probabilities[np.arange(len(chosen)), chosen]
        columns[f"probability{suffix}"] = pl.Series(chances, dtype=pl.Float64)
    return pl.DataFrame(columns)
