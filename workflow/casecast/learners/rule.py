"""The rule by last activity: what became of earlier cases that had waited there for as long."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.files import read_arrays, write_arrays
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.logs.schema import ACTIVITY, TIME
from casecast.snapshots.landmarks.life_table import LifeTable
from casecast.snapshots.prefixes import Rows, Seconds, seconds
from casecast.snapshots.splits import Fold
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes, Transitions

_FILE = "rule.safetensors"
_ANY = -2


class Counted(NamedTuple):
    chances: Float[np.ndarray, "prefixes classes"]
    evidence: Float[np.ndarray, " prefixes"]
    """How many steps from the same activity took as long."""
    overall: Float[np.ndarray, "prefixes classes"]
    """The chances after any activity."""


@dataclass(frozen=True)
class Followers:
    """Counts the steps that took at least as long as a case has waited."""

    targets: Targets
    transitions: Transitions
    """Each step is in it twice: from its own activity, and from `_ANY`."""

    @classmethod
    def fit(cls, data: TrainingData, rows: Rows) -> Self:
        fold, targets = data.known, data.targets
        last, waits = targets.codes(fold.events[ACTIVITY][rows]), fold.durations.wait[rows]
        taken = seconds(fold.events[TIME][rows]) + np.nan_to_num(waits)
        steps = targets.labels(fold)[rows], waits, data.recency.weights("next_activity", taken)
        sources = np.append(last, np.full(len(last), _ANY))
        known = np.tile(steps[0] >= 0, 2)
        return cls(targets, Transitions.fit(sources[known], *(np.tile(a, 2)[known] for a in steps)))

    def __call__(self, last: Codes, idle: Seconds) -> Counted:
        def count(sources: Codes, waited: Seconds) -> np.ndarray:
            counts = self.transitions.lasting(sources, waited, len(self.targets.classes))
            counts[idle > 0, self.targets.end] = 0
            return counts

        # All activities together need no exact idle time, and have many followers to count.
        roughly = np.exp2(np.floor(np.log2(idle + 1))) - 1
        counts, overall = (
            count(last, idle),
            _shares(count(np.full(len(last), _ANY), roughly) + 1e-6),
        )
        # Where few steps took as long, half a step each comes from all waits and all activities.
        prior = (_shares(count(last, 0 * idle) + overall) + overall) / 2
        return Counted(_shares(counts + prior), counts.sum(axis=1), overall)


@dataclass(frozen=True)
class Rule(Predictor):
    targets: Targets
    followers: Followers
    table: LifeTable
    suffixes: Int[np.ndarray, " steps"]
    """For each activity in turn, the usual way on from it, up to and including END."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        targets, examples = data.targets, data.landmarks
        labels = examples.binary_labels(targets)
        weights = data.recency.binary_weights(examples, targets)
        table = LifeTable.fit(examples.last, examples.idle, labels, weights, len(targets.classes))
        followers = Followers.fit(data, data.known.scored)
        return cls(targets, followers, table, _usual_suffixes(data.known, targets))

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        last = self.targets.codes(events[ACTIVITY][rows])
        chances, states = self.followers(last, idle).chances.astype(float), np.full(len(rows), -1)
        return Prediction.of_logits(self.targets, chances, self.table(last, idle), states)

    def extend(self, states: np.ndarray, activities: Codes) -> Prediction:
        """A state is a place in `suffixes`, or -1 before the first step has chosen the suffix."""
        starts = np.append(0, np.flatnonzero(self.suffixes == self.targets.end) + 1)
        places = np.where(states < 0, starts[activities], states + 1).clip(max=starts[-1] - 1)
        certain = self.suffixes[places, None] == np.arange(len(self.targets.classes))
        return Prediction(certain.astype(float), states=places)

    def save(self, folder: Path) -> None:
        arrays = vars(self.followers.transitions) | vars(self.table)
        write_arrays(folder / _FILE, arrays | {"suffixes": self.suffixes})

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        arrays, _ = read_arrays(files[_FILE])
        table, suffixes = (
            LifeTable(arrays.pop("idle_edges"), arrays.pop("logits")),
            arrays.pop("suffixes"),
        )
        return cls(targets, Followers(targets, Transitions(**arrays)), table, suffixes)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=1, keepdims=True)


def _usual_suffixes(fold: Fold, targets: Targets) -> Int[np.ndarray, " steps"]:
    """Of the finished cases' ways on from each activity, the commonest that has the median length.

    Following the likeliest step each time would never leave a loop.
    """
    seen, last = fold.durations, targets.codes(fold.events[ACTIVITY])
    suffixes: list[int] = []
    for activity in range(len(targets.classes)):
        if len(rows := np.flatnonzero(seen.finished & (last == activity))):
            sizes = seen.last[rows] - rows
            size = int(np.quantile(sizes, 0.5, method="lower"))
            ways = last[rows[sizes == size, None] + 1 + np.arange(size)]
            suffixes += statistics.mode(map(tuple, ways.tolist()))
        suffixes.append(targets.end)
    return np.array(suffixes)
