"""Blocks: events in lanes that run side by side. All have one shape, and so compile once.

Each event takes up the state of its parent, the prefix before it. That is computed in an earlier
step of the same block, or waits in a home, which is a state kept from one block to the next.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from casecast.model.cases import Cases

PADDING = 0
"""The event that fills unused places. It starts a case, so it needs no parent."""


class Block(NamedTuple):
    """States are numbered: first the block's places, step by step, and then the homes."""

    columns: Int[np.ndarray, "slots places"]
    weights: Float[np.ndarray, "slots places"]
    parents: Int[np.ndarray, "steps lanes"]
    keeps: Int[np.ndarray, " homes"]
    """The state that each home holds afterwards. The first always has the empty prefix's."""


class Layout:
    """Where in a run of blocks each prefix is computed."""

    def __init__(
        self,
        cases: Cases,
        events: Int[np.ndarray, "blocks steps lanes"],
        places: Int[np.ndarray, " events"],
        depth: int,
    ) -> None:
        """`places` count through all blocks. A lane has a home for each length up to `depth`."""
        blocks, steps, lanes = events.shape
        self.cases, self.places, self.size = cases, places, steps * lanes
        self.events, self.homes = events.reshape(blocks, -1), 1 + lanes * depth

        lengths, parents = cases.lengths[events], places[events - 1]
        homes = (depth * np.arange(lanes) + np.minimum(lengths, depth)).ravel()
        within = parents - self.size * np.arange(blocks)[:, None, None]
        outside = [lengths == 1, within < 0], [self.size, self.size + homes[parents]]
        self._parents = np.select(*outside, within).astype(np.int32)
        self._keeps = np.tile(self.size + np.arange(self.homes, dtype=np.int32), (blocks, 1))
        waiting = parents[(within < 0) & (lengths > 1)]
        self._keeps[waiting // self.size, homes[waiting]] = waiting % self.size

    def filled(self) -> Bool[np.ndarray, "blocks places"]:
        """The places that are not padding."""
        return self.places[self.events] == np.arange(self.events.size).reshape(self.events.shape)

    def __len__(self) -> int:
        return len(self.events)

    def __iter__(self) -> Iterator[Block]:
        for events, parents, keeps in zip(self.events, self._parents, self._keeps, strict=True):
            yield Block(self.cases.columns[events].T, self.cases.weights[events].T, parents, keeps)
