"""Packing cases into training blocks in random order, with a block's equal prefixes merged.

A case that fits in a block is never cut, so its gradient is exact. A longer one goes on in the next
block, and its gradient stops at the cut (truncated backpropagation through time).
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from casecast.network.blocks import PADDING, Cases, Packing, ranges

LANES, LANES_AT_ONCE = 18, 6
"""Few lanes keep them long. XLA's matrix kernel for CPUs takes six rows at a time."""
SHORTEST_LANE, LONGEST_LANE = 14, 128
_SURPLUS = 1.15
"""The most blocks that a narrowed shape may take, over the number that was asked for."""
_PATIENCE = 16
"""A block is closed once this many cases have found no room in it. They open the next."""
_LATENESS = 0.4
"""Events go to the emptiest steps, but lean to early ones, where more cases can share them."""


class _Shape(NamedTuple):
    steps: int
    lanes: int


class _Rest(NamedTuple):
    """The events of a case that have no position yet."""

    first: int
    end: int
    was_cut: bool = False


def pack(
    cases: Cases, wanted: float, epochs: int, merge: bool, random: np.random.Generator
) -> list[Packing]:
    """Each epoch, in blocks that cover about `wanted` events. `merge` joins equal prefixes."""
    fingerprints, distinct = None, 1.0
    if merge:
        hashes = cases.fingerprints()
        fingerprints, distinct = hashes.tolist(), _distinct_share(cases, hashes, wanted, random)
    shape = _shape(wanted, distinct)
    first = _epoch(cases, wanted, shape, fingerprints, random)
    if merge and len(first) > _SURPLUS * len(cases.lengths) / wanted + 1:
        # Cases that reach a block's last step need a lane each, however alike they are.
        shape = _shape(wanted, 1)
        first = _epoch(cases, wanted, shape, fingerprints, random)
    return [first, *(_epoch(cases, wanted, shape, fingerprints, random) for _ in range(epochs - 1))]


def _shape(wanted: float, distinct: float) -> _Shape:
    """Room for the events, of which the share `distinct` needs positions of its own."""
    most = max(min(int(wanted // SHORTEST_LANE), LANES), math.ceil(wanted / LONGEST_LANE))
    lanes = min(most, LANES_AT_ONCE * max(round(most * distinct / LANES_AT_ONCE), 1))
    shortest = min(wanted / most, SHORTEST_LANE)
    return _Shape(math.ceil(max(wanted * distinct / lanes, shortest)), lanes)


def _distinct_share(
    cases: Cases, fingerprints: np.ndarray, wanted: float, random: np.random.Generator
) -> float:
    """The share of a block's prefixes that differ, going by one random order of the cases."""
    order = random.permutation(len(cases.starts))
    events = ranges(cases.starts[order], cases.sizes[order])
    blocks = (np.arange(len(events)) // wanted).astype(np.uint64)
    # A longer prefix may come after a cut, where nothing is shared.
    short = cases.lengths[events] < SHORTEST_LANE
    distinct = np.unique((fingerprints[events] + blocks)[short])
    return (len(distinct) + np.count_nonzero(~short)) / len(events)


def _epoch(
    cases: Cases,
    wanted: float,
    shape: _Shape,
    fingerprints: list[int] | None,
    random: np.random.Generator,
) -> Packing:
    order = random.permutation(len(cases.starts))
    firsts, ends = cases.starts[order], (cases.starts + cases.sizes)[order]
    queue = deque(map(_Rest, firsts.tolist(), ends.tolist()))
    positions = np.empty(len(cases.lengths), np.int32)
    blocks: list[list[int]] = []
    owed = 0.0
    while queue:
        draft, owed = _Draft(shape, fingerprints), owed + wanted
        draft.fill(queue, owed)
        owed -= len(draft.covered)
        positions[draft.covered] = np.add(draft.positions, len(blocks) * len(draft.events))
        blocks.append(draft.events)
    return Packing(cases, np.array(blocks, np.int32).reshape(-1, *shape), positions, depth=1)


class _Draft:
    """A block that is being filled: the event at each position, and where each prefix is."""

    def __init__(self, shape: _Shape, fingerprints: list[int] | None) -> None:
        steps, lanes = shape
        self.events = [PADDING] * (steps * lanes)
        self.covered: list[int] = []
        self.positions: list[int] = []
        self._lanes, self._last, self._fingerprints = lanes, steps - 1, fingerprints
        self._filled, self._open = [0] * steps, list(range(steps))
        self._cost = [_LATENESS * step for step in range(steps)]
        self._known: dict[int, int] = {}

    def fill(self, queue: deque[_Rest], wanted: float) -> None:
        """Take cases from the front of the queue, and put back what is left of them."""
        cut: list[_Rest] = []
        refused: list[_Rest] = []
        while queue and self._open and len(refused) < _PATIENCE:
            if len(self.covered) >= wanted and self.covered and not queue[0].was_cut:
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
        positions = self._shared(rest)
        after = positions[-1] // self._lanes if positions else -1
        steps = [step for step in self._open if step > after]
        new = range(rest.first + len(positions), rest.end)
        # Only a long case is cut, and only after the last step, whose states are carried.
        may_cut = rest.end - rest.first > self._last + 1 and self._last in steps
        if len(new) <= len(steps):
            steps = sorted(sorted(steps, key=self._cost.__getitem__)[: len(new)])
        elif not may_cut:
            return 0
        for event, step in zip(new, steps, strict=False):
            positions.append(step * self._lanes + self._filled[step])
            self.events[positions[-1]] = event
            self._filled[step] += 1
            self._cost[step] += 1
            if self._filled[step] == self._lanes:
                self._open.remove(step)
            # The last step is not shared, so that each cut case has a row of the carry to itself.
            if self._fingerprints and not rest.was_cut and step < self._last:
                self._known[self._fingerprints[event]] = positions[-1]
        self.covered += range(rest.first, rest.first + len(positions))
        self.positions += positions
        return len(positions)

    def _shared(self, rest: _Rest) -> list[int]:
        """The positions of the case's first prefixes, as far as the block already holds them."""
        positions = []
        if self._fingerprints and not rest.was_cut:
            for event in range(rest.first, rest.end):
                if self._fingerprints[event] not in self._known:
                    break
                positions.append(self._known[self._fingerprints[event]])
        return positions
