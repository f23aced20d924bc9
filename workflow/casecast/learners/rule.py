"""The rule by last activity: what became of earlier cases that had waited there for as long."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float

from casecast.files import read_arrays, write_arrays
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes, Transitions

_FILE = "rule.safetensors"


@dataclass(frozen=True)
class Rule(Predictor):
    targets: Targets
    transitions: Transitions
    logits: Float[np.ndarray, "classes+1 binary_outputs"]
    """After each activity. The last row, which an unseen one's -1 points at, is after any."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        """It has nothing to choose on validation cases, so it counts those too."""
        targets, fold = data.targets, data.fold
        last, labels = targets.codes(fold.events[ACTIVITY]), targets.binary_labels(fold)
        yes, no = np.zeros((2, len(targets.classes) + 1, targets.binary_outputs))
        for activity in np.unique(last[last >= 0]):
            here = labels[last == activity]
            yes[activity], no[activity] = (here == 1).sum(axis=0), (here == 0).sum(axis=0)
        # The rate after any activity counts as one more observation.
        overall = (yes.sum(axis=0) + 0.5) / ((yes + no).sum(axis=0) + 1)
        return cls(targets, targets.transitions(fold), np.log((yes + overall) / (no + 1 - overall)))

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        return self._after(self.targets.codes(events[ACTIVITY][rows]), idle)

    def extend(self, states: np.ndarray, activities: Codes) -> Prediction:
        return self._after(activities, np.zeros(len(activities)))

    def _after(self, last: Codes, idle: Seconds) -> Prediction:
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
        return Prediction(chances, self.logits[last], last)

    def save(self, folder: Path) -> None:
        write_arrays(folder / _FILE, vars(self.transitions) | {"logits": self.logits})

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        arrays, _ = read_arrays(files[_FILE])
        logits = arrays.pop("logits")
        return cls(targets, Transitions(**arrays), logits)
