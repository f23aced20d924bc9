"""Durations as survival curves.

Time is cut into ranges, and the network answers for each: "if it lasts until this range, does it
end within it?" A case that is still running answers for the ranges that it has outlasted, so
it teaches without bias. The curve gives any quantile, however long a case has been idle.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Float, Int

_SHARES = np.concatenate([np.arange(1, 24) / 24, [0.98, 0.995, 1]])
_INSTANT = 1.0
"""The first range, in seconds, holds the events that share a time stamp."""

Seconds = Float[np.ndarray, " prefixes"]


@dataclass(frozen=True)
class Ranges:
    ends: list[float]
    """In seconds. The first range begins at 0."""

    @classmethod
    def fit(cls, durations: Seconds) -> Self:
        longer = durations[durations > _INSTANT]
        ends = np.quantile(longer, _SHARES, method="higher") if len(longer) else []
        return cls([_INSTANT, *np.unique(ends).tolist()])

    def __len__(self) -> int:
        return len(self.ends)

    def answers(
        self, durations: Seconds, ended: Bool[np.ndarray, " prefixes"], unwatched: Seconds
    ) -> Int[np.ndarray, "prefixes ranges"]:
        """1, 0 or -1 (not known) for each range.

        Where not `ended`, a duration is a lower bound. One that had ended in its first `unwatched`
        seconds would not be in the log, so outlasting those says nothing.
        """
        ends = np.array(self.ends)
        middles = ends - np.diff(ends, prepend=0) / 2
        outlasted = np.where(
            ended, np.searchsorted(ends, durations), np.searchsorted(middles, durations)
        )
        outlasted = np.where(np.isnan(durations), -1, outlasted)[:, None]
        ranges = np.arange(len(ends))
        answers = ((ranges < outlasted) & (middles > unwatched[:, None])).astype(np.int8) - 1
        answers[(ranges == outlasted) & (ended & (durations >= unwatched))[:, None]] = 1
        return answers


class Curves:
    """For each prefix, how much longer it will take, having already taken `idle` seconds."""

    def __init__(
        self, ranges: Ranges, logits: Float[np.ndarray, "prefixes ranges"], idle: Seconds
    ) -> None:
        # The hazard is constant within a range. Past the last, half of its end is the mean wait.
        self._edges, self._idle = np.array([0, *ranges.ends, 1.5 * ranges.ends[-1]]), idle
        hazards = np.column_stack([np.logaddexp(0, logits) + 1e-9, np.ones(len(logits))])
        self._total = np.cumsum(hazards, axis=1) - hazards
        self._rates = hazards / np.diff(self._edges)
        now = np.minimum(np.searchsorted(self._edges, idle, side="right") - 1, len(ranges))
        at = np.arange(len(logits)), now
        self.surprise = self._total[at] + self._rates[at] * (idle - self._edges[now])
        """Minus the logarithm of the chance of having taken that long."""

    def quantiles(
        self, shares: Float[np.ndarray, "prefixes quantiles"]
    ) -> Float[np.ndarray, "prefixes quantiles"]:
        goal = self.surprise[:, None] - np.log1p(-shares)
        then = (self._total[:, None, 1:] < goal[..., None]).sum(axis=2)
        at = np.arange(len(goal))[:, None], then
        reached = self._edges[then] + (goal - self._total[at]) / self._rates[at]
        return np.maximum(reached - self._idle[:, None], 0)
