"""What a learner is given, and what the predictor that it returns can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from jaxtyping import Float

from casecast.features.selection import Attributes
from casecast.settings import Fitting
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.splits import Fold
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes


@dataclass(frozen=True)
class TrainingData:
    fold: Fold
    """Training and validation cases. A learner never sees test cases."""
    targets: Targets
    attributes: Attributes
    settings: Fitting = field(default_factory=Fitting)
    progress: Callable[[float], None] = lambda share: None
    """May be told the share of the work that is done."""

    @cached_property
    def train(self) -> Fold:
        return self.fold.part("train")

    @cached_property
    def validation(self) -> Fold:
        return self.fold.part("validation")


class Prediction(NamedTuple):
    next_activity: Float[np.ndarray, "prefixes classes"]
    """Probabilities, in the order of `Targets.classes`."""
    binary: Float[np.ndarray, "prefixes binary_outputs"] | None = None
    """Logits for `Targets.binary_labels`. Without them there are no times or outcomes."""
    states: np.ndarray | None = None
    """A row for each prefix, for `Predictor.extend`. Without them there is no continuation."""


class Predictor(ABC):
    """A fitted learner, which the study, `fit` and `backtest` can all use."""

    targets: Targets

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingData) -> Self: ...

    @abstractmethod
    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        """Predict for the prefixes that end at `rows`. No later event may change the answer.

        The cases have been `idle` since, which may tell one next activity from another. Hazards and
        the chance of END count from the last event: the forecast allows for idle time in those.
        """

    def extend(self, states: np.ndarray, activities: Codes) -> Prediction:
        """Predict again, once an event of which only the activity is known is added to each."""
        raise NotImplementedError

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write files of any name, but no pickle, into an empty folder."""

    @classmethod
    @abstractmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        """`files` has the path of each file that `save` wrote, by its name."""

    @property
    def features(self) -> str:
        """The name of the feature set that it knows."""
        return "None"

    @property
    def attributes(self) -> list[str]:
        """Those that a log must have."""
        return []

    @property
    def input_width(self) -> int:
        return len(self.targets.classes) - 1
