"""Laying cases out for prediction so that equal prefixes share one state.

Sorted, the cases are a depth-first walk of their prefix tree: each needs only the events past the
point where it parts from the one before. The walk is cut into lanes that run side by side.
"""

import numpy as np
from jaxtyping import Int

from casecast.network.blocks import PADDING, Layout
from casecast.network.cases import Cases, ranges

DEPTH = 32
"""Prefixes up to this length are shared. Longer ones are seldom equal."""
STEPS = 16


class Tree:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        starts, sizes = cases.starts, cases.sizes
        depth = min(DEPTH, sizes.max())
        inside = np.arange(depth) < sizes[:, None]
        # A key of 0 stands for the end of a case.
        keys = np.zeros(inside.shape, np.uint64)
        keys[inside] = cases.fingerprints()[cases.lengths <= depth] | np.uint64(1)
        self._order = np.lexsort(keys.T[::-1])
        self._keys, self._starts, self._sizes = (a[self._order] for a in (keys, starts, sizes))

    def walk(self, lanes: int, chosen: np.ndarray | None = None) -> Layout:
        """The walk over all cases, or over those marked in `chosen`. The others' places are -1."""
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
        events = np.full((steps.max() // STEPS + 1, STEPS, lanes), PADDING, np.int32)
        places = np.full(len(self._cases.lengths), -1)
        places[computed] = steps * lanes + np.repeat(lane, new)
        events.flat[places[computed]] = computed
        for step in range(shared.max()):
            borrows = shared > step
            lender = np.maximum.accumulate(np.where(borrows, 0, np.arange(len(sizes))))
            places[starts[borrows] + step] = places[starts[lender[borrows]] + step]
        # Walking depth first, a lane needs only its latest state of each length.
        return Layout(self._cases, events, places, DEPTH + 1)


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
