"""One prediction from those of several members."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from casecast.learners.base import Prediction, Quantiles
from casecast.snapshots.survival import LEVELS, MEDIAN


@dataclass(frozen=True)
class Weights:
    """For each target, a share for each member."""

    next_activity: list[float]
    next_time: list[float]
    remaining_time: list[float]
    outcomes: list[float]
    spread: list[float]
    """How much the remaining time's quantiles are widened, below and above the median."""

    def mix(self, found: Sequence[Prediction]) -> Prediction:
        following, wait, remaining, outcomes, _ = zip(*found, strict=True)
        mixed = Prediction(
            mean(self.next_activity, following), outcomes=mean(self.outcomes, outcomes)
        )
        if wait[0] is None:
            return mixed
        return mixed._replace(
            next_time=geometric_mean(self.next_time, wait),
            remaining_time=widened(geometric_mean(self.remaining_time, remaining), *self.spread),
        )


def mean(shares: Any, values: Sequence[np.ndarray]) -> np.ndarray:
    return sum((share * each for share, each in zip(shares, values, strict=True)), np.zeros(()))


def geometric_mean(shares: Any, seconds: Sequence[np.ndarray]) -> np.ndarray:
    """Of each quantile, so that one member's far-off time cannot drag the blend after it."""
    return np.expm1(mean(shares, [np.log1p(each) for each in seconds]))


def widened(quantiles: Quantiles, below: float, above: float) -> Quantiles:
    logs = np.log1p(quantiles)
    median = logs[:, [MEDIAN]]
    return np.expm1(median + (logs - median) * np.where(LEVELS < 0.5, below, above)).clip(0)
