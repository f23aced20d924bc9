"""Blocks: grids of events, `steps` long and `lanes` wide. All have one shape, so they compile once.

The lanes of a step run side by side. Each event starts from the hidden state of its parent, which
is the prefix before it. That state is computed in an earlier step of the same block, or comes from
the carry: a buffer of hidden states that each block hands to the next.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt64

PADDING = 0
"""The event that fills unused positions. It starts a case, so it needs no parent."""
TRIE_DEPTH = 32
"""Equal prefixes up to this length share a state in inference. Longer ones are seldom equal."""
TRIE_STEPS = 16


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


class Block(NamedTuple):
    """Hidden states are numbered: first the block's positions, step by step, and then the carry."""

    columns: Int[np.ndarray, "slots positions"]
    weights: Float[np.ndarray, "slots positions"]
    parents: Int[np.ndarray, "steps lanes"]
    carried: Int[np.ndarray, " carried"]
    """The states that make up the next carry. The first is always the empty prefix's."""


class MomentInputs(NamedTuple):
    """Times after some of a block's events, at which the heads are asked again."""

    positions: Int[np.ndarray, " moments"]
    inputs: Float[np.ndarray, "moments moment_width"]


class Packing:
    """Where in a run of blocks each prefix is computed."""

    def __init__(
        self,
        cases: Cases,
        events: Int[np.ndarray, "blocks steps lanes"],
        positions: Int[np.ndarray, " events"],
        depth: int,
    ) -> None:
        """`events` has the event at each position, and `positions` the position of each prefix.

        Positions count through all blocks. The carry has `depth` rows for each lane, and a state
        that a later block needs goes to the row for its prefix's length, or else the last. So a
        lane must never have two states of one such row waiting at the same time.
        """
        blocks, steps, lanes = events.shape
        self.cases, self.positions, self.block_size = cases, positions, steps * lanes
        self.events, self.carry_size = events.reshape(blocks, -1), 1 + lanes * depth

        lengths, parents, size = cases.lengths[events], positions[events - 1], self.block_size
        carry_row = (depth * np.arange(lanes) + np.minimum(lengths, depth)).ravel()
        within = parents - size * np.arange(blocks)[:, None, None]
        starts, inherited = lengths == 1, (within < 0) & (lengths > 1)
        numbers = np.select([starts, inherited], [size, size + carry_row[parents]], within)
        self._parents = numbers.astype(np.int32)

        # A row keeps its state, unless this block computes one for it that a later block needs.
        self._carried = np.tile(size + np.arange(self.carry_size, dtype=np.int32), (blocks, 1))
        needed = parents[inherited]
        self._carried[needed // size, carry_row[needed]] = needed % size

    def filled(self) -> Bool[np.ndarray, "blocks positions"]:
        """The positions that are not padding."""
        return self.positions[self.events] == np.arange(self.events.size).reshape(self.events.shape)

    def __len__(self) -> int:
        return len(self.events)

    def __iter__(self) -> Iterator[Block]:
        for events, *states in zip(self.events, self._parents, self._carried, strict=True):
            yield Block(self.cases.columns[events].T, self.cases.weights[events].T, *states)


class PrefixTrie:
    """Packs cases for inference, so that equal prefixes are computed once.

    Sorted, the cases are a depth-first walk of their prefix trie: each needs only the events past
    the point where it parts from the one before. The walk is cut into lanes.
    """

    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        starts, sizes = cases.starts, cases.sizes
        depth = min(TRIE_DEPTH, sizes.max())
        inside = np.arange(depth) < sizes[:, None]
        # A key of 0 stands for the end of a case.
        keys = np.zeros(inside.shape, np.uint64)
        keys[inside] = cases.fingerprints()[cases.lengths <= depth] | np.uint64(1)
        self._order = np.lexsort(keys.T[::-1])
        self._keys, self._starts, self._sizes = (a[self._order] for a in (keys, starts, sizes))

    def pack(self, lanes: int, chosen: np.ndarray | None = None) -> Packing:
        """Pack all cases, or those marked in `chosen`. The others' positions are -1."""
        taken = slice(None) if chosen is None else chosen[self._order]
        keys, starts, sizes = self._keys[taken], self._starts[taken], self._sizes[taken]
        shared = np.zeros_like(sizes)
        shared[1:] = np.logical_and.accumulate(keys[1:] == keys[:-1], axis=1).sum(axis=1)
        shared = np.minimum(shared, sizes)
        firsts = _cut(sizes, shared, lanes)
        shared[firsts] = 0

        new = sizes - shared
        lane = np.searchsorted(firsts, np.arange(len(sizes)), side="right") - 1
        before = np.cumsum(new) - new
        steps = ranges(before - before[firsts][lane], new)
        computed = ranges(starts + shared, new)
        events = np.full((steps.max() // TRIE_STEPS + 1, TRIE_STEPS, lanes), PADDING, np.int32)
        positions = np.full(len(self._cases.lengths), -1)
        positions[computed] = steps * lanes + np.repeat(lane, new)
        events.flat[positions[computed]] = computed
        for step in range(shared.max()):
            borrows = shared > step
            lender = np.maximum.accumulate(np.where(borrows, 0, np.arange(len(sizes))))
            positions[starts[borrows] + step] = positions[starts[lender[borrows]] + step]
        # Walking depth first, a lane needs only its latest state of each length.
        return Packing(self._cases, events, positions, TRIE_DEPTH + 1)


def _cut(sizes: np.ndarray, shared: np.ndarray, lanes: int) -> Int[np.ndarray, " used"]:
    """The first case of each lane, such that the longest lane is about as short as can be."""
    if len(sizes) <= lanes:
        return np.arange(len(sizes))
    done = np.cumsum(sizes - shared)
    capacity = max(done[-1] // lanes, sizes.max())
    while True:
        firsts = [0]
        while len(firsts) <= lanes:
            # The first case of a lane has no other to share with.
            end = np.searchsorted(done, done[firsts[-1]] - sizes[firsts[-1]] + capacity, "right")
            if end == len(sizes):
                return np.array(firsts)
            firsts.append(int(end))
        capacity += 1 + capacity // 64


def ranges(
    starts: Int[np.ndarray, " n"], sizes: Int[np.ndarray, " n"]
) -> Int[np.ndarray, " total"]:
    """`arange(start, start + size)` for each pair, end to end."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
