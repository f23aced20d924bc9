"""The way from a prefix to the end of its case that is nearest to all that it may take.

Any one long way is unlikely, so the likeliest is too short. This draws several ways from the
model, and takes the one with the least expected edit distance (minimum Bayes risk decoding).
"""

from functools import cache

import numpy as np
from jaxtyping import Float, Int
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from casecast.learners.base import Predictor

DRAWS = 32
_CHUNK = 256
_NONE = -1


def continuations(
    predictor: Predictor, first: Int[np.ndarray, " prefixes"], states: np.ndarray
) -> list[list[int]]:
    """For each prefix, the classes from its `first` one up to and including END.

    A way is cut off after `Targets.continuation` steps.
    """
    end = predictor.targets.end
    found, going = [[end] for _ in first], np.flatnonzero(first != end)
    for start in range(0, len(going), _CHUNK):
        rows = going[start : start + _CHUNK]
        for row, ways in zip(rows, _draw(predictor, first[rows], states[rows]), strict=True):
            found[row] = _medoid(ways)
    return found


def _draw(
    predictor: Predictor, first: Int[np.ndarray, " prefixes"], states: np.ndarray
) -> Int[np.ndarray, "prefixes draws steps"]:
    """Draws that have taken the same steps so far share a hidden state."""
    targets, steps = predictor.targets, [first.repeat(DRAWS)]
    going, state_of = np.arange(len(steps[0])), np.arange(len(first)).repeat(DRAWS)
    while len(going) and len(steps) < targets.continuation:
        keys = state_of * len(targets.classes) + steps[-1][going]
        keys, state_of = np.unique(keys, return_inverse=True)
        parents, activities = np.divmod(keys, len(targets.classes))
        found = predictor.extend(states[parents], activities)
        assert found.states is not None
        states, below = found.states, found.next_activity.cumsum(axis=1)[state_of, :-1]
        drawn = (below < _uniforms(len(steps))[going % DRAWS, None]).sum(axis=1)
        steps.append(np.full(len(steps[0]), _NONE))
        steps[-1][going] = drawn
        going, state_of = going[drawn != targets.end], state_of[drawn != targets.end]
    return np.stack(steps, axis=1).reshape(len(first), DRAWS, -1)


@cache
def _uniforms(step: int) -> Float[np.ndarray, " draws"]:
    """Evenly spread, and the same for every prefix, so that a case alone gets the same way."""
    return (np.random.default_rng(step).permutation(DRAWS) + 0.5) / DRAWS


def _medoid(drawn: Int[np.ndarray, "draws steps"]) -> list[int]:
    ways = [
        way[:size] for way, size in zip(drawn.tolist(), (drawn != _NONE).sum(axis=1), strict=True)
    ]
    return ways[cdist(ways, ways, scorer=OSA.normalized_similarity).sum(axis=1).argmax()]
