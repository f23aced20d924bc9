"""The rate of each binary output, by last activity and by idle time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from casecast.snapshots.prefixes import Seconds
from casecast.snapshots.transitions import Codes

IDLE_RANGES = 8
_ACTIVITY_PRIOR, _RANGE_PRIOR = 3.0, 20.0
"""How many examples the rate of all activities counts for, and that of the whole activity."""


@dataclass(frozen=True)
class LifeTable:
    idle_edges: Float[np.ndarray, " ranges-1"]
    """The first range holds the prefixes that are seen at their last event."""
    logits: Float[np.ndarray, "activities+1 ranges outputs"]
    """The last row, which an unseen activity's -1 points at, is for any activity."""

    @classmethod
    def fit(
        cls,
        last: Codes,
        idle: Seconds,
        labels: Int[np.ndarray, "examples outputs"],
        weights: Float[np.ndarray, "examples outputs"] | float,
        activities: int,
        ranges: int = IDLE_RANGES,
    ) -> Self:
        """`labels` are 1, 0, or -1 for unknown."""
        shares, waited = np.arange(1, ranges) / ranges, idle[idle > 0]
        edges = np.unique([0.0, *(np.quantile(waited, shares) if len(waited) else [])])
        shape = activities + 1, len(edges) + 1
        cells = np.ravel_multi_index((last, np.searchsorted(edges, idle)), shape, mode="wrap")
        counts = np.zeros((2, *shape, labels.shape[1]))
        for output, weight in enumerate(np.broadcast_to(weights, labels.shape).T):
            for total, counted in zip(
                counts, (labels[:, output] == 1, labels[:, output] >= 0), strict=True
            ):
                total[..., output] = np.bincount(cells, weight * counted, np.prod(shape)).reshape(
                    shape
                )

        by_activity = counts.copy()
        by_activity[:, :, 1:] = counts[:, :, 1:].sum(axis=2, keepdims=True)
        rates = _smoothed(by_activity.sum(axis=1, keepdims=True), 0.5, 1)
        rates = _smoothed(by_activity, rates, _ACTIVITY_PRIOR)
        rates = _smoothed(counts, rates, _RANGE_PRIOR).clip(1e-9, 1 - 1e-9)
        return cls(edges, np.log(rates / (1 - rates)).astype(np.float32))

    def __call__(self, last: Codes, idle: Seconds) -> Float[np.ndarray, "examples outputs"]:
        return self.logits[last, np.searchsorted(self.idle_edges, idle)].astype(float)


def _smoothed(counts: np.ndarray, prior: np.ndarray | float, strength: float) -> np.ndarray:
    return (counts[0] + strength * prior) / (counts[1] + strength)
