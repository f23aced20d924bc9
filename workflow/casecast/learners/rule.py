"""The rule by last activity: what became of earlier cases that had waited there for as long."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.files import read_arrays, write_arrays
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.censoring import Durations
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.splits import Fold
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes, Transitions

_FILE = "rule.safetensors"


@dataclass(frozen=True)
class Rule(Predictor):
    targets: Targets
    transitions: Transitions
    logits: Float[np.ndarray, "classes+1 binary_outputs"]
    """After each activity. The last row, which an unseen one's -1 points at, is after any."""
    suffixes: Int[np.ndarray, " steps"]
    """For each activity in turn, the usual way on from it, up to and including END."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        targets, fold = data.targets, data.train
        last, labels = targets.codes(fold.events[ACTIVITY]), targets.binary_labels(fold)
        yes, no = np.zeros((2, len(targets.classes) + 1, targets.binary_outputs))
        for activity in np.unique(last):
            here = labels[last == activity]
            yes[activity], no[activity] = (here == 1).sum(axis=0), (here == 0).sum(axis=0)
        # The rate after any activity counts as one more observation.
        overall = (yes.sum(axis=0) + 0.5) / ((yes + no).sum(axis=0) + 1)
        logits = np.log((yes + overall) / (no + 1 - overall))
        return cls(targets, targets.transitions(fold), logits, _usual_suffixes(fold, targets))

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        last = self.targets.codes(events[ACTIVITY][rows])
        steps, classes, end = self.transitions, len(self.targets.classes), self.targets.end
        # For an activity that nothing has followed yet, what followed any activity decides.
        prior = (
            1e-9 * (np.bincount(steps.followers, steps.counts, classes) + 1e-3) / steps.counts.sum()
        )
        ever, counts = (
            steps.survival(last, t, classes, weighted=True) + prior for t in (0 * idle, idle)
        )
        counts[:, end], ended = 0, ever[:, end] / ever.sum(axis=1)
        chances = counts * ((1 - ended) / counts.sum(axis=1))[:, None]
        chances[:, end] = ended
        return Prediction(chances, self.logits[last], np.full(len(rows), -1))

    def extend(self, states: np.ndarray, activities: Codes) -> Prediction:
        """A state is a place in `suffixes`, or -1 before the first step has chosen the suffix."""
        starts = np.append(0, np.flatnonzero(self.suffixes == self.targets.end) + 1)
        places = np.where(states < 0, starts[activities], states + 1).clip(max=starts[-1] - 1)
        certain = self.suffixes[places, None] == np.arange(len(self.targets.classes))
        return Prediction(certain.astype(float), states=places)

    def save(self, folder: Path) -> None:
        write_arrays(
            folder / _FILE,
            vars(self.transitions) | {"logits": self.logits, "suffixes": self.suffixes},
        )

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        arrays, _ = read_arrays(files[_FILE])
        logits, suffixes = arrays.pop("logits"), arrays.pop("suffixes")
        return cls(targets, Transitions(**arrays), logits, suffixes)


def _usual_suffixes(fold: Fold, targets: Targets) -> Int[np.ndarray, " steps"]:
    """Of the finished cases' ways on from each activity, the commonest that has the median length.

    Following the likeliest step each time would never leave a loop.
    """
    seen, last = Durations.of(fold.events, fold.prefixes), targets.codes(fold.events[ACTIVITY])
    suffixes: list[int] = []
    for activity in range(len(targets.classes)):
        if len(rows := np.flatnonzero(seen.finished & (last == activity))):
            sizes = seen.last[rows] - rows
            size = int(np.quantile(sizes, 0.5, method="lower"))
            ways = last[rows[sizes == size, None] + 1 + np.arange(size)]
            suffixes += statistics.mode(map(tuple, ways.tolist()))
        suffixes.append(targets.end)
    return np.array(suffixes)
