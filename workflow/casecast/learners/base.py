"""What a learner is given, and what the predictor that it returns can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from jaxtyping import Float

from casecast.features.selection import Attributes
from casecast.settings import Fitting
from casecast.snapshots.landmarks.examples import Landmarks
from casecast.snapshots.landmarks.moments import at_events, while_waiting
from casecast.snapshots.landmarks.recency import Recency
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.splits import Fold
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes

LANDMARKS = 40_000
"""The most moments between events that a learner sees."""
_MOST_CELLS = 20_000_000

Quantiles = Float[np.ndarray, "prefixes levels"]
"""Seconds, at each of `survival.LEVELS`."""


class Past(NamedTuple):
    as_of: float
    """In seconds since 1970."""
    predictors: list["Predictor"]


@dataclass(frozen=True)
class TrainingData:
    fold: Fold
    """Training and validation cases. A learner never sees test cases."""
    targets: Targets
    attributes: Attributes
    settings: Fitting = field(default_factory=Fitting)
    progress: Callable[[float], None] = lambda share: None
    """May be told the share of the work that is done."""
    past: Callable[[Sequence[type["Predictor"]]], Past | None] = lambda learners: None
    """Fits these learners to the log as it stood at a past date, if it has one."""
    predictors: dict[type, "Predictor"] = field(default_factory=dict)

    def fitted[P: Predictor](self, learner: type[P]) -> P:
        """The learner's predictor for these data. Each is fitted only once."""
        if learner not in self.predictors:
            self.predictors[learner] = learner.fit(self)
        return self.predictors[learner]  # type: ignore[return-value]

    def fitted_together(self, learners: Sequence[type["Predictor"]]) -> list["Predictor"]:
        """The first is fitted beside the others, since JAX and LightGBM each use one core."""
        _ = self.recency  # They all need it, and would each make it.
        with ThreadPoolExecutor(1) as pool:
            others = pool.map(self.fitted, learners[1:])
            return [self.fitted(learners[0]), *others]

    @cached_property
    def known(self) -> Fold:
        return self.fold.part("train", "validation")

    @cached_property
    def train(self) -> Fold:
        return self.fold.part("train")

    @cached_property
    def validation(self) -> Fold:
        return self.fold.part("validation")

    @cached_property
    def landmarks(self) -> Landmarks:
        """Examples from `known`. Without times to learn, they are all prefixes at their ends."""
        fold, random = self.known, np.random.default_rng(self.settings.seed)
        seen, rows = fold.durations, fold.examples
        if not self.targets.next_time:
            return Landmarks.of(fold, self.targets, at_events(rows, len(rows), random), random)
        count = min(2 * len(rows), LANDMARKS, _MOST_CELLS // len(self.targets.classes))
        moments = while_waiting(seen, count)
        moments += at_events(rows, count // 2, random)
        return Landmarks.of(fold, self.targets, moments, random)

    @cached_property
    def recency(self) -> Recency:
        return Recency.choose(self.landmarks, self.targets)


class Prediction(NamedTuple):
    """All but `next_activity` assume that the case goes on. What is not learned is None."""

    next_activity: Float[np.ndarray, "prefixes classes"]
    """Probabilities, in the order of `Targets.classes`."""
    next_time: Quantiles | None = None
    remaining_time: Quantiles | None = None
    outcomes: Float[np.ndarray, "prefixes outcomes"] | None = None
    states: np.ndarray | None = None
    """A row for each prefix, for `Predictor.extend`. Without them there is no continuation."""

    @classmethod
    def of_logits(
        cls,
        targets: Targets,
        next_activity: np.ndarray,
        binary: Float[np.ndarray, "prefixes binary_outputs"],
        states: np.ndarray | None = None,
    ) -> Self:
        wait, remaining, outcomes = targets.split(binary)
        times = targets.next_time.quantiles(wait), targets.remaining_time.quantiles(remaining)
        return cls(next_activity, *times, np.exp(-np.logaddexp(0, -outcomes)), states)


class Predictor(ABC):
    """A fitted learner, which the study, `fit` and `backtest` can all use."""

    targets: Targets

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingData) -> Self: ...

    @abstractmethod
    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        """Predict for the prefixes that end at `rows`. No later event may change the answer.

        The cases have been `idle` for that many seconds since, and times count from then. A case
        with any idle time is taken to go on: the chance of END is for the cure model to give.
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
    def quickest(self) -> "Predictor":
        """For the many cases of an export that have all but surely ended."""
        return self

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
