"""Packing cases into training blocks in random order, with a block's equal prefixes in one place.

A case that fits in a block is never cut, so its gradient is exact. A longer one goes on in the next
block, and its gradient stops at the cut.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from casecast.model.blocks import PADDING, Layout
from casecast.model.cases import Cases, ranges

LANES, LANES_AT_ONCE = 18, 6
"""Few lanes keep them long. XLA's matrix kernel for CPUs takes six rows at a time."""
SHORTEST_LANE = 14
_PATIENCE = 16
"""A block is closed once this many cases have found no room in it. They open the next."""
_LATENESS = 0.4
"""Events go to the emptiest steps, but lean to early ones, where more cases can share them."""


class _Rest(NamedTuple):
    """The events of a case that have no place yet."""

    first: int
    end: int
    was_cut: bool = False


class Packer:
    """Makes blocks that stand for `size` events on average, or for somewhat fewer."""

    def __init__(self, cases: Cases, size: float, share: bool, random: np.random.Generator) -> None:
        self._cases, self._size, self._random = cases, size, random
        self._prefixes = cases.fingerprints().tolist() if share else None
        distinct = self._distinct_share() if share else 1.0
        most = int(np.clip(size // SHORTEST_LANE, 1, LANES))
        needed = LANES_AT_ONCE * max(round(most * distinct / LANES_AT_ONCE), 1)
        self._lanes = min(most, needed)
        shortest = min(size / most, SHORTEST_LANE)
        self._steps = int(np.ceil(max(size * distinct / self._lanes, shortest)))

    def _distinct_share(self) -> float:
        """How many of a block's prefixes differ, going by one random order of the cases."""
        order = self._random.permutation(len(self._cases.starts))
        events = ranges(self._cases.starts[order], self._cases.sizes[order])
        blocks = (np.arange(len(events)) // self._size).astype(np.uint64)
        # A longer prefix may come after a cut, where nothing is shared.
        short = self._cases.lengths[events] < SHORTEST_LANE
        distinct = np.unique((self._cases.fingerprints()[events] + blocks)[short])
        return (len(distinct) + np.count_nonzero(~short)) / len(events)

    def epoch(self) -> Layout:
        starts, sizes = self._cases.starts, self._cases.sizes
        order = self._random.permutation(len(starts))
        queue = deque(map(_Rest, starts[order].tolist(), (starts + sizes)[order].tolist()))
        places = np.empty(len(self._cases.lengths), np.int32)
        blocks: list[list[int]] = []
        owed = 0.0
        while queue:
            block, owed = _Draft(self._steps, self._lanes, self._prefixes), owed + self._size
            block.fill(queue, owed)
            owed -= len(block.events)
            places[block.events] = np.add(block.places, len(blocks) * self._steps * self._lanes)
            blocks.append(block.computed)
        events = np.array(blocks, np.int32).reshape(-1, self._steps, self._lanes)
        return Layout(self._cases, events, places, depth=1)


class _Draft:
    """A block that is being filled."""

    def __init__(self, steps: int, lanes: int, prefixes: list[int] | None) -> None:
        self.events: list[int] = []
        self.places: list[int] = []
        self.computed = [PADDING] * (steps * lanes)
        self._lanes, self._last, self._prefixes = lanes, steps - 1, prefixes
        self._filled, self._open = [0] * steps, list(range(steps))
        self._cost = [_LATENESS * step for step in range(steps)]
        self._known: dict[int, int] = {}

    def fill(self, queue: deque[_Rest], wanted: float) -> None:
        """Take cases from the front of the queue, and put back what is left of them."""
        cut: list[_Rest] = []
        refused: list[_Rest] = []
        while queue and self._open and len(refused) < _PATIENCE:
            if len(self.events) >= wanted and self.events and not queue[0].was_cut:
                break
            rest = queue.popleft()
            taken = self._add(rest)
            if not taken:
                refused.append(rest)
            elif rest.first + taken < rest.end:
                cut.append(_Rest(rest.first + taken, rest.end, was_cut=True))
        queue.extendleft(reversed(cut + refused))

    def _add(self, rest: _Rest) -> int:
        """Place the events that fit, and count them."""
        places = self._shared(rest)
        after = places[-1] // self._lanes if places else -1
        steps = [step for step in self._open if step > after]
        new = range(rest.first + len(places), rest.end)
        # Only a long case is cut, and only after the last step, whose states the homes keep.
        may_cut = rest.end - rest.first > self._last + 1 and self._last in steps
        if len(new) <= len(steps):
            steps = sorted(sorted(steps, key=self._cost.__getitem__)[: len(new)])
        elif not may_cut:
            return 0
        for event, step in zip(new, steps, strict=False):
            places.append(step * self._lanes + self._filled[step])
            self.computed[places[-1]] = event
            self._filled[step] += 1
            self._cost[step] += 1
            if self._filled[step] == self._lanes:
                self._open.remove(step)
            if self._prefixes and not rest.was_cut and step < self._last:
                self._known[self._prefixes[event]] = places[-1]
        self.events += range(rest.first, rest.first + len(places))
        self.places += places
        return len(places)

    def _shared(self, rest: _Rest) -> list[int]:
        """The places of the case's first prefixes, as far as the block already holds them."""
        places = []
        if self._prefixes and not rest.was_cut:
            for event in range(rest.first, rest.end):
                if self._prefixes[event] not in self._known:
                    break
                places.append(self._known[self._prefixes[event]])
        return places
