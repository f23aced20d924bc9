"""Packing whole cases into training batches of one shape."""

import heapq
from collections import defaultdict

import numpy as np
from jaxtyping import Int

from casecast.model.cases import Cases, ranges

PADDING = -1


def pack(
    cases: Cases, steps: int, lanes: int, random: np.random.Generator
) -> Int[np.ndarray, "batches steps lanes"]:
    """One epoch: the row of each event, with the cases in random order, end to end in lanes.

    A case that fits in one batch is never cut. A longer one goes on in its lane of the next batch.
    """
    order = random.permutation(len(cases.starts))
    starts, sizes = cases.starts[order], cases.sizes[order]
    places = np.array(_place(sizes.tolist(), steps, lanes))
    positions = ranges(places[:, 0], sizes)
    rows = np.full((-(-(positions.max() + 1) // steps) * steps, lanes), PADDING, np.int32)
    rows[positions, np.repeat(places[:, 1], sizes)] = ranges(starts, sizes)
    return rows.reshape(-1, steps, lanes)


def _place(sizes: list[int], steps: int, lanes: int) -> list[tuple[int, int]]:
    """Each case's first step and lane: in the tightest gap left so far, else the shortest lane."""
    ends = [(0, lane) for lane in range(lanes)]
    gaps: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    places = []
    for size in sizes:
        if room := min((room for room in gaps if room >= size), default=0):
            step, lane = gaps[room].pop()
            if not gaps[room]:
                del gaps[room]
            if room > size:
                gaps[room - size].append((step + size, lane))
        else:
            step, lane = ends[0]
            room = -step % steps
            if 0 < room < size <= steps:
                gaps[room].append((step, lane))
                step += room
            heapq.heapreplace(ends, (step + size, lane))
        places.append((step, lane))
    return places
