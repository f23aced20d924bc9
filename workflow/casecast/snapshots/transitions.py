"""Which activity directly follows which, how often, and after how long."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from casecast.snapshots.prefixes import Seconds

_LONGER = np.linspace(1, 0, 64) ** 3
"""Only 64 quantiles of a transition's waits are kept, and these shares of the waits are longer.

They crowd towards the longest, since that is where open cases are.
"""
_SAME_INSTANT = 1e-3

Codes = Int[np.ndarray, " prefixes"]


@dataclass(frozen=True)
class Transitions:
    sources: Int[np.ndarray, " transitions"]
    followers: Int[np.ndarray, " transitions"]
    counts: Float[np.ndarray, " transitions"]
    waits: Float[np.ndarray, "transitions quantiles"]

    @classmethod
    def fit(cls, sources: Codes, followers: Codes, waits: Seconds, weights: np.ndarray) -> Self:
        """A wait of NaN, as before the end of a case, counts only where there is no idle time."""
        order = np.lexsort((waits, followers, sources))
        keys = (sources[order].astype(np.int64) << 32) + followers[order]
        _, starts, sizes = np.unique(keys, return_index=True, return_counts=True)
        totals = np.append(0, np.cumsum(weights[order]))
        counts = totals[starts + sizes] - totals[starts]
        ranks = np.searchsorted(
            totals, totals[starts, None] + (1 - _LONGER) * counts[:, None], "right"
        )
        ranks = np.clip(ranks - 1 - starts[:, None], 0, sizes[:, None] - 1)
        kept = np.nan_to_num(waits[order[starts[:, None] + ranks]])
        return cls(sources[order[starts]], followers[order[starts]], counts, kept)

    def lasting(
        self, sources: Codes, idle: Seconds, classes: int
    ) -> Float[np.ndarray, "prefixes classes"]:
        """How many steps from `sources` to each class took over `idle` seconds; all, for 0."""
        idle = idle + _SAME_INSTANT * (idle > 0)
        found, shares = np.zeros((len(sources), classes), np.float32), np.append(_LONGER, 0)
        for source in np.unique(sources):
            rows, steps = np.flatnonzero(sources == source), np.flatnonzero(self.sources == source)
            waited, back = np.unique(idle[rows], return_inverse=True)
            counts = np.zeros((len(waited), classes), np.float32)
            for step in steps:
                lasted = shares[np.searchsorted(self.waits[step], waited)]
                counts[:, self.followers[step]] = lasted * self.counts[step]
            found[rows] = counts[back]
        return found
