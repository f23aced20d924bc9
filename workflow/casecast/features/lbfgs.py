"""L-BFGS for several convex problems side by side.

It takes the steps of SciPy's L-BFGS-B, whose overhead for each call is most of a small problem's
time. Here the problems share that overhead.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

ITERATIONS = 40
MEMORY = 5
TOLERANCE = 1e-5
"""A problem is solved when its gradient, or the share by which its loss fell, is this small."""
_TRIES = 20

Vectors = Float[np.ndarray, "problems size"]
Numbers = Float[np.ndarray, " problems"]
Loss = Callable[[Vectors], tuple[Numbers, Vectors]]
"""Gives each problem's loss and its gradient."""


class _Point(NamedTuple):
    place: Vectors
    loss: Numbers
    gradient: Vectors


class _Move(NamedTuple):
    step: Vectors
    turn: Vectors
    """What the step added to the gradient."""
    curvature: Numbers


def minimise(loss: Loss, start: Vectors) -> Vectors:
    here, moves = _Point(start, *loss(start)), deque[_Move](maxlen=MEMORY)
    unsolved = np.ones(len(start), bool)
    for _ in range(ITERATIONS):
        unsolved &= np.abs(here.gradient).max(axis=1) > TOLERANCE
        if not unsolved.any():
            break
        there = _search(loss, here, _direction(here.gradient * unsolved[:, None], moves))
        step, turn = there.place - here.place, there.gradient - here.gradient
        moves.append(_Move(step, turn, _positive(np.vecdot(step, turn))))
        unsolved &= here.loss - there.loss > TOLERANCE * np.maximum(np.abs(here.loss), 1)
        here = there
    return here.place


def _direction(gradient: Vectors, moves: deque[_Move]) -> Vectors:
    """Nocedal's two loops. The first direction is downhill, and of length 1."""
    if not moves:
        return -gradient / _positive(np.linalg.norm(gradient, axis=1))[:, None]
    direction, shares = -gradient, []
    for step, turn, curvature in reversed(moves):
        shares.append(np.vecdot(step, direction) / curvature)
        direction -= shares[-1][:, None] * turn
    _, turn, curvature = moves[-1]
    direction *= (curvature / _positive(np.vecdot(turn, turn)))[:, None]
    for step, turn, curvature in moves:
        direction += (shares.pop() - np.vecdot(turn, direction) / curvature)[:, None] * step
    return direction


def _search(loss: Loss, here: _Point, direction: Vectors) -> _Point:
    """Go as far along `direction` as meets the strong Wolfe conditions."""
    length, first = np.ones(len(direction)), np.vecdot(here.gradient, direction)
    for _ in range(_TRIES):
        place = here.place + length[:, None] * direction
        there = _Point(place, *loss(place))
        rise, last = (there.loss - here.loss) / length, np.vecdot(there.gradient, direction)
        long = (rise > 1e-3 * first) | (last > -0.9 * first)
        short = ~long & (last < 0.9 * first)
        if not (long | short).any():
            break
        length[short] = 4 * length[short] + 1
        length[long] *= _lowest(first[long], rise[long], last[long])
    return there


def _lowest(first: Numbers, rise: Numbers, last: Numbers) -> Numbers:
    """The share of a step to keep, from its first, mean and last slopes (Moré and Thuente)."""
    bend = first + last - 3 * rise
    root = np.sqrt(bend**2 - first * last)
    cubic = (root - first + bend) / (2 * root - first + last)
    quadratic, secant = first / (first - rise) / 2, first / (first - last)
    return np.where(rise > 0, np.minimum(cubic, (cubic + quadratic) / 2), np.minimum(cubic, secant))


def _positive(divisors: Numbers) -> Numbers:
    """A solved problem stands still, and would divide 0 by 0."""
    return np.where(divisors > 0, divisors, 1)
