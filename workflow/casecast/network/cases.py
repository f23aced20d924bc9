"""What the network reads."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int, UInt64


@dataclass(frozen=True)
class Cases:
    """Whole cases, end to end, with each event's input vector held by its active columns."""

    columns: Int[np.ndarray, "events slots"]
    weights: Float[np.ndarray, "events slots"]
    lengths: Int[np.ndarray, " events"]
    """The length of the prefix that ends at the event: 1 where a case starts."""

    @property
    def starts(self) -> Int[np.ndarray, " cases"]:
        return np.flatnonzero(self.lengths == 1)

    @property
    def sizes(self) -> Int[np.ndarray, " cases"]:
        return np.diff(self.starts, append=len(self.lengths))

    def fingerprints(self) -> UInt64[np.ndarray, " events"]:
        """A hash of the input vectors of the prefix that ends at each event."""
        hashes = np.zeros(len(self.lengths), np.uint64)
        for slot in (self.lengths, *self.columns.T, *self.weights.view(np.int32).T, self.lengths):
            hashes = (hashes + slot.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(32)
        sums = np.cumsum(hashes)
        return sums - np.repeat((sums - hashes)[self.starts], self.sizes)


@dataclass(frozen=True)
class Examples(Cases):
    """Cases with what came after each prefix."""

    labels: Int[np.ndarray, " events"]
    scored: Bool[np.ndarray, " events"]
    answers: Int[np.ndarray, "events questions"] | None = None
    """For further outputs, each a yes-or-no question: 1, 0, or -1 where the log does not say."""
    waits: tuple[Int[np.ndarray, " events"], Float[np.ndarray, "rows classes"]] | None = None
    """Each prefix's row in a table of how well each class would explain what was seen."""


def ranges(
    starts: Int[np.ndarray, " n"], sizes: Int[np.ndarray, " n"]
) -> Int[np.ndarray, " total"]:
    """`arange(start, start + size)` for each pair, end to end."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
