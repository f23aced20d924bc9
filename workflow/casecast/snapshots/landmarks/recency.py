"""How much each example counts. Where a process has changed, recent ones count more.

Each target gets its own half-life. At several past dates, the mean of what was known by then at
each last activity forecasts the examples that came next. The half-life whose forecasts have the
least Brier score wins, but each shorter one has to gain `MARGIN`, since it wastes examples.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy import sparse

from casecast.snapshots.landmarks.examples import Landmarks
from casecast.snapshots.landmarks.moments import TRAINING_POWER
from casecast.snapshots.prefixes import Seconds
from casecast.snapshots.targets import Targets

HALF_LIVES = (np.inf, 1 / 4, 1 / 8, 1 / 16)
"""As shares of the log's period."""
MARGIN = 0.015
DATES = np.linspace(0.4, 1, 13)
"""As the shares of the examples that lie before them."""
LEAST_WEIGHT = 0.005
"""An old example still speaks for what has not occurred since."""
_COMMONEST = 20
_LEAST_FOLLOWED = 0.1


@dataclass(frozen=True)
class Recency:
    now: float
    half_lives: dict[str, float]
    """For each target, in seconds."""

    @classmethod
    def choose(cls, examples: Landmarks, targets: Targets) -> Self:
        commonest = np.argsort(-np.bincount(examples.labels + 1)[1:], kind="stable")[:_COMMONEST]
        wait, remaining = (np.nan_to_num(t) for t in (examples.wait, examples.remaining))
        labelled = {
            "next_activity": (examples.labels[:, None] == commonest, examples.labels >= 0, wait),
            "next_time": (wait[:, None] < targets.next_time.ends, wait > 0, wait),
            "remaining_time": (
                remaining[:, None] < targets.remaining_time.ends,
                remaining > 0,
                remaining,
            ),
            "outcomes": (examples.outcomes == 1, (examples.outcomes >= 0).all(axis=1), remaining),
        }
        now = float(np.nanmax(examples.time, initial=0))
        return cls(now, {name: _half_life(examples, *each) for name, each in labelled.items()})

    def weights(self, target: str, time: Seconds) -> Float[np.ndarray, " examples"]:
        """With a mean of 1."""
        return _normalised(_decayed(self.now - time, self.half_lives[target]))

    def binary_weights(
        self, examples: Landmarks, targets: Targets
    ) -> Float[np.ndarray, "examples binary_outputs"]:
        """Times also weigh waiting cases as they occur on a random day, which favours the slow."""
        waiting, as_they_occur = examples.idle > 0, np.ones(len(examples.idle))
        as_they_occur[waiting] = _normalised(examples.idle[waiting] ** (1 - TRAINING_POWER))
        weights = np.empty((len(waiting), targets.binary_outputs), np.float32)
        wait, remaining, outcomes = targets.split(weights)
        wait.T[:] = self.weights("next_time", examples.time) * as_they_occur
        remaining.T[:] = self.weights("remaining_time", examples.time) * as_they_occur
        outcomes.T[:] = self._outcome_weights(examples)
        return weights

    def _outcome_weights(self, examples: Landmarks) -> Float[np.ndarray, " examples"]:
        """Only finished cases have outcomes, so a slow one stands for others that are still open.

        It is weighted by the inverse probability of censoring: of being followed up for so long.
        """
        weights, follow_up = self.weights("outcomes", examples.time), self.now - examples.time
        order = np.argsort(follow_up)
        shorter = np.append(0, np.cumsum(weights[order])) / max(len(order), 1)
        followed = 1 - shorter[np.searchsorted(follow_up[order], np.nan_to_num(examples.remaining))]
        return weights / np.maximum(followed, _LEAST_FOLLOWED)


def _half_life(examples: Landmarks, labels: np.ndarray, known: np.ndarray, lag: Seconds) -> float:
    """An example's `labels` were `known` from `lag` seconds after its moment."""
    rows = np.flatnonzero(known & (examples.idle > 0))
    if not (len(rows) and labels.shape[1]):
        return np.inf
    time, labels, last = examples.time[rows], labels[rows].astype(np.float32), examples.last[rows]
    period, dates = np.ptp(np.quantile(time, [0.01, 1])) + 1, np.quantile(time, DATES)
    with_count = np.column_stack([labels, np.ones(len(rows), np.float32)])
    errors = np.zeros(len(HALF_LIVES))
    for date, next_date in pairwise(dates):
        past, tested = time + lag[rows] <= date, (time > date) & (time <= next_date)
        cells = last[past] + 1, np.arange(past.sum())
        for number, share in enumerate(HALF_LIVES):
            weights = _decayed(date - time[past], share * period)
            sums = (
                sparse.coo_array((weights, cells), (last.max() + 2, past.sum())) @ with_count[past]
            )
            means = sums[:, :-1] / np.maximum(sums[:, -1:], 1e-9)
            errors[number] += np.square(means[last[tested] + 1] - labels[tested]).sum()
    return HALF_LIVES[np.argmin(errors * (1 + MARGIN) ** np.arange(len(errors)))] * period


def _decayed(age: Seconds, half_life: float) -> np.ndarray:
    return np.maximum(0.5 ** (np.nan_to_num(age).clip(0) / half_life), LEAST_WEIGHT)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights * len(weights) / max(weights.sum(), 1e-300)
