"""What the network reads."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int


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
