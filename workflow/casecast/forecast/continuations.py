"""The likeliest way from a prefix to the end of its case, by beam search."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int

BEAM = 4
_CHUNK = 2048

LogProbabilities = Float[np.ndarray, "prefixes classes"]
Step = Callable[[np.ndarray, Int[np.ndarray, " prefixes"]], tuple[LogProbabilities, np.ndarray]]
"""Takes states and a class to append to each; returns what comes next, and the new states."""


def continuations(
    following: LogProbabilities, states: np.ndarray, step: Step, end: int, longest: int
) -> list[list[int]]:
    """For each prefix, the classes up to and including `end`, or `longest` if it never comes.

    Left free, the search would favour ending at once, since any long path is unlikely. So a path
    starts with the likeliest next class, and ends only where ending is the likeliest.
    """
    return [
        path
        for at in range(0, len(states), _CHUNK)
        for path in _search(
            following[at : at + _CHUNK], states[at : at + _CHUNK], step, end, longest
        )
    ]


def _search(
    following: LogProbabilities, states: np.ndarray, step: Step, end: int, longest: int
) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in states]
    best = np.full(len(states), -np.inf)
    # The paths of each prefix whose search is still open, and their log probabilities.
    open_, paths = np.arange(len(states)), np.zeros((len(states), 1, 0), int)
    kept_at = open_[:, None]  # Where each path's state is.
    first = np.arange(following.shape[1]) == following.argmax(axis=1)[:, None]
    scores = np.where(first, following, -np.inf)[:, None]
    while True:
        endings = np.where(scores.argmax(axis=2) == end, scores[..., end], -np.inf)
        leader, ended = endings.argmax(axis=1), endings.max(axis=1)
        for row in np.flatnonzero(ended > best[open_]):
            found[open_[row]] = [*paths[row, leader[row]].tolist(), end]
            best[open_[row]] = ended[row]
        scores[..., end] = -np.inf
        flat = scores.reshape(len(scores), -1)
        # A path only gets less likely, so none that is behind a finished one can win.
        rows = np.flatnonzero(flat.max(axis=1) > best[open_])[:, None]
        if not len(rows) or paths.shape[2] == longest:
            break
        chosen = np.argsort(-flat[rows[:, 0]], axis=1, kind="stable")[:, :BEAM]
        parents, classes = np.divmod(chosen, scores.shape[2])
        open_, kept = open_[rows[:, 0]], flat[rows, chosen]
        paths = np.concatenate([paths[rows, parents], classes[..., None]], axis=2)
        alive = kept > best[open_, None]
        following, states = step(states[kept_at[rows, parents][alive]], classes[alive])
        kept_at = np.cumsum(alive).reshape(alive.shape) - 1
        scores = np.full((*alive.shape, scores.shape[2]), -np.inf)
        scores[alive] = kept[alive][:, None] + following
    for row in rows[:, 0]:
        found[open_[row]] = found[open_[row]] or paths[row, 0].tolist()
    return found
