"""Drawing the moments at which a learner sees the cases of its log.

A forecast is asked for on a morning, when each open case has been idle for a while. So an example
is a prefix with an idle time, drawn from within the wait that followed it.
"""

from typing import NamedTuple

import numpy as np

from casecast.snapshots.censoring import Durations
from casecast.snapshots.prefixes import Rows, Seconds

TRAINING_POWER = 1 / 3
"""Gives short waits more examples than their share of the time, and long ones fewer repeats."""


class Moments(NamedTuple):
    rows: Rows
    idle: Seconds

    def __add__(self, other: "Moments") -> "Moments":  # type: ignore[override]
        return Moments(*map(np.concatenate, zip(self, other, strict=True)))


def while_waiting(
    seen: Durations, count: int, power: float = TRAINING_POWER, earliest: Seconds | float = 0
) -> Moments:
    """Moments that are evenly spaced along all waits, on the scale of `idle ** power`.

    With a power of 1 they are the cases that are open on a random day. Any power is unbiased, since
    the chance of drawing a moment does not depend on how much longer its wait lasts. No idle time
    is below a prefix's `earliest`.
    """
    start = np.fmax(seen.delay, earliest)
    rows = np.flatnonzero(seen.wait > start)
    if not len(rows):
        return Moments(rows, np.zeros(0))
    ends = seen.wait[rows] ** power
    totals = np.cumsum(ends - start[rows] ** power)
    places = (np.arange(count) + 0.5) / count * totals[-1]
    chosen = np.searchsorted(totals, places)
    idle = np.maximum(ends[chosen] - (totals[chosen] - places), 1e-6) ** (1 / power)
    return Moments(rows[chosen], idle)


def at_events(rows: Rows, most: int, random: np.random.Generator) -> Moments:
    """These prefixes, or a sample of them, each as of its own last event."""
    rows = np.sort(random.choice(rows, most, replace=False)) if len(rows) > most else rows
    return Moments(rows, np.zeros(len(rows)))
