"""Durations as discrete-time survival curves.

Time is cut into bins, and a learner gives the hazard of each: the chance that a duration ends in
the bin, if it lasts until then. A censored duration teaches the bins that it has outlasted. The
curve gives any quantile, however long a case has been idle.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

from casecast.snapshots.prefixes import Seconds

_SHARES = np.concatenate([np.arange(1, 24) / 24, [0.98, 0.995, 1]])
LEVELS = np.array([0.01, *np.arange(1, 20) / 20, 0.99])
"""A forecast of a duration is its quantiles at these levels."""
INTERVAL = np.searchsorted(LEVELS, [0.1, 0.5, 0.9])
"""The places of the three that users see."""
MEDIAN = INTERVAL[1]
_INSTANT = 1.0
"""The first bin, in seconds, holds the events that share a time stamp."""


@dataclass(frozen=True)
class TimeBins:
    ends: list[float]
    """In seconds. The first bin begins at 0."""

    def __post_init__(self) -> None:
        if not (np.diff(self.ends, prepend=0) > 0).all():
            raise ValueError("The ends of the bins must rise.")

    @classmethod
    def fit(cls, durations: Seconds) -> Self:
        longer = durations[durations > _INSTANT]
        ends = np.quantile(longer, _SHARES, method="higher") if len(longer) else longer
        return cls([_INSTANT, *np.unique(ends).tolist()])

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def longest(self) -> float:
        return max(self.ends, default=0)

    def quantiles(
        self, logits: Float[np.ndarray, "prefixes bins"]
    ) -> Float[np.ndarray, "prefixes levels"] | None:
        """At `LEVELS`, for a duration that does end within the bins. None if there are no bins."""
        if not self.ends:
            return None
        curves = SurvivalCurves(self, logits, np.zeros(len(logits)))
        return curves.quantiles(LEVELS * curves.chance_of_ending[:, None])

    def labels(
        self, durations: Seconds, ended: Bool[np.ndarray, " prefixes"], delay: Seconds
    ) -> Int[np.ndarray, "prefixes bins"]:
        """For each bin: 1 if the duration ended in it, 0 if it outlasted it, else -1.

        Where not `ended`, a duration is censored. One that had ended within its `delay` would not
        be in the log, so outlasting that says nothing.
        """
        ends = np.array(self.ends)
        middles = ends - np.diff(ends, prepend=0) / 2
        outlasted = np.where(
            ended, np.searchsorted(ends, durations), np.searchsorted(middles, durations)
        )
        outlasted = np.where(np.isnan(durations), -1, outlasted)[:, None]
        bins = np.arange(len(ends))
        labels = ((bins < outlasted) & (middles > delay[:, None])).astype(np.int8) - 1
        labels[(bins == outlasted) & (ended & (durations >= delay))[:, None]] = 1
        return labels


class SurvivalCurves:
    """For each prefix, how much longer it will take, having already taken `idle` seconds."""

    def __init__(
        self, bins: TimeBins, logits: Float[np.ndarray, "prefixes bins"], idle: Seconds
    ) -> None:
        # The hazard is constant within a bin. A duration that outlasts the last bin, which ends
        # after 60 days say, goes on for half as long again on average: 30 days.
        self._edges, self._idle = np.array([0, *bins.ends, 1.5 * bins.ends[-1]]), idle
        hazards = np.column_stack([np.logaddexp(0, logits) + 1e-9, np.ones(len(logits))])
        self._total = np.cumsum(hazards, axis=1) - hazards
        self._rates = hazards / np.diff(self._edges)
        now = np.minimum(np.searchsorted(self._edges, idle, side="right") - 1, len(bins))
        at = np.arange(len(logits)), now
        self.cumulative_hazard = self._total[at] + self._rates[at] * (idle - self._edges[now])
        """Minus the logarithm of the chance of having taken that long."""
        self.chance_of_ending = -np.expm1(
            np.minimum(self.cumulative_hazard - self._total[:, -1], 0)
        )
        """That of ending within the bins, from now on."""

    def quantiles(
        self, shares: Float[np.ndarray, "prefixes quantiles"]
    ) -> Float[np.ndarray, "prefixes quantiles"]:
        goal = self.cumulative_hazard[:, None] - np.log1p(-shares)
        then = (self._total[:, None, 1:] < goal[..., None]).sum(axis=2)
        at = np.arange(len(goal))[:, None], then
        reached = self._edges[then] + (goal - self._total[at]) / self._rates[at]
        return np.maximum(reached - self._idle[:, None], 0)
