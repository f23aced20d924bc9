"""Laying cases out for prediction so that equal prefixes share one state.

Sorted, the cases are a depth-first walk of their prefix tree: each needs only the events past the
point where it parts from the one before. The walk is cut into lanes that run side by side.
"""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from casecast.model.cases import Cases, ranges

DEPTH = 32
"""Prefixes up to this length are shared. Longer ones are seldom equal."""


@dataclass(frozen=True)
class Walk:
    rows: Int[np.ndarray, "steps lanes"]
    """The event that each lane takes in at each step."""
    places: Int[np.ndarray, " events"]
    """Where in the flattened `rows` each event's prefix is computed; -1 if it is not."""


class Tree:
    def __init__(self, cases: Cases) -> None:
        self._events = len(cases.lengths)
        starts, sizes = cases.starts, cases.sizes
        depth = min(DEPTH, sizes.max())
        inside = np.arange(depth) < sizes[:, None]
        keys = np.zeros(inside.shape, np.uint64)
        keys[inside] = _fingerprints(cases)[cases.lengths <= depth]
        self._order = np.lexsort(keys.T[::-1])
        self._keys, self._starts, self._sizes = (a[self._order] for a in (keys, starts, sizes))

    def walk(self, lanes: int, chosen: np.ndarray | None = None) -> Walk:
        """The walk over all cases, or over those marked in `chosen`."""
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
        # Padding repeats an event that starts a case, and its result is not read.
        rows = np.zeros((steps.max() + 1, lanes), np.int32)
        places = np.full(self._events, -1)
        places[computed] = steps * lanes + np.repeat(lane, new)
        rows.flat[places[computed]] = computed
        for step in range(shared.max()):
            borrows = shared > step
            lender = np.maximum.accumulate(np.where(borrows, 0, np.arange(len(sizes))))
            places[starts[borrows] + step] = places[starts[lender[borrows]] + step]
        return Walk(rows, places)


def _fingerprints(cases: Cases) -> Int[np.ndarray, " events"]:
    """A 64-bit hash of each input vector, never 0, which marks the end of a case."""
    hashes = np.zeros(len(cases.lengths), np.uint64)
    for slot in (*cases.columns.T, *cases.weights.view(np.int32).T):
        hashes = (hashes + slot.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes | np.uint64(1)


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
