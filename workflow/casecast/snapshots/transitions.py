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
_RECORD_CHANCE = 1e-3
"""The chance that a transition takes longer than it ever has."""

Codes = Int[np.ndarray, " prefixes"]


@dataclass(frozen=True)
class Transitions:
    sources: Int[np.ndarray, " transitions"]
    followers: Int[np.ndarray, " transitions"]
    counts: Int[np.ndarray, " transitions"]
    waits: Float[np.ndarray, "transitions quantiles"]

    @classmethod
    def fit(cls, sources: Codes, followers: Codes, waits: Seconds) -> Self:
        """A wait of NaN, as before the end of a case, agrees with any idle time."""
        order = np.lexsort((waits, followers, sources))
        keys = (sources[order].astype(np.int64) << 32) + followers[order]
        _, starts, counts = np.unique(keys, return_index=True, return_counts=True)
        ranks = np.minimum((1 - _LONGER) * counts[:, None], counts[:, None] - 1).astype(int)
        kept = np.nan_to_num(waits[order[starts[:, None] + ranks]], nan=np.inf)
        return cls(sources[order[starts]], followers[order[starts]], counts, kept)

    def survival(
        self, sources: Codes, idle: Seconds, classes: int, weighted: bool = False
    ) -> Float[np.ndarray, "prefixes classes"]:
        """The share of each class's waits after `sources` that reach `idle`; 0 if it never came.

        `weighted` gives the number of those waits in place of their share.
        """
        found, shares = np.zeros((len(sources), classes)), np.append(_LONGER, 0)
        rows_of = {source: np.flatnonzero(sources == source) for source in np.unique(self.sources)}
        for source, follower, count, waits in zip(*vars(self).values(), strict=True):
            share = np.maximum(
                shares[np.searchsorted(waits, idle[rows_of[source]])], _RECORD_CHANCE / count
            )
            found[rows_of[source], follower] = (
                share * count if weighted else share.clip(_RECORD_CHANCE)
            )
        return found
