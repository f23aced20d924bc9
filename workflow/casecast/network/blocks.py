"""Blocks: events in lanes that run side by side. All have one shape, and so compile once.

Each event takes up the state of its parent, the prefix before it. That is computed in an earlier
step of the same block, or waits in a home, which is a state kept from one block to the next.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from casecast.network.cases import Cases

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
        """`events` has the event in each place, and `places` the place of each event's prefix.

        Places count through all blocks. A lane has a home for each length up to `depth`, and no two
        states that wait at the same time may have the same one.
        """
        blocks, steps, lanes = events.shape
        self.cases, self.places, self.block_size = cases, places, steps * lanes
        self.events, self.home_count = events.reshape(blocks, -1), 1 + lanes * depth

        lengths, parents, size = cases.lengths[events], places[events - 1], self.block_size
        home_of = (depth * np.arange(lanes) + np.minimum(lengths, depth)).ravel()
        within = parents - size * np.arange(blocks)[:, None, None]
        starts, inherited = lengths == 1, (within < 0) & (lengths > 1)
        numbers = np.select([starts, inherited], [size, size + home_of[parents]], within)
        self._parents = numbers.astype(np.int32)

        # A home keeps what it has, unless a later block needs a state that this one computes.
        self._keeps = np.tile(size + np.arange(self.home_count, dtype=np.int32), (blocks, 1))
        waiting = parents[inherited]
        self._keeps[waiting // size, home_of[waiting]] = waiting % size

    def filled(self) -> Bool[np.ndarray, "blocks places"]:
        """The places that are not padding."""
        return self.places[self.events] == np.arange(self.events.size).reshape(self.events.shape)

    def __len__(self) -> int:
        return len(self.events)

    def __iter__(self) -> Iterator[Block]:
        for events, parents, keeps in zip(self.events, self._parents, self._keeps, strict=True):
            yield Block(self.cases.columns[events].T, self.cases.weights[events].T, parents, keeps)
