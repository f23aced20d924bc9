"""Trees for the next activity, which correct the rule's chances of its likeliest candidates.

They get a row for each example and candidate, so their cost does not grow with the number of
activities. Each common activity has trees of its own: in shared ones an example's gradients cancel,
so that a first split on an attribute gains nothing. The rare activities share the rest.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from casecast.learners.base import TrainingData
from casecast.learners.boosting.columns import Columns
from casecast.learners.boosting.trees import Objective, Table, Trees
from casecast.learners.rule import Counted, Followers
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.prefixes import Rows, Seconds, prefix_lengths
from casecast.snapshots.transitions import Codes

CANDIDATES, LEAST_CHANCE = 8, 0.002
COMMON, FOLDS = 15, 4
MOST_ROWS = 160_000
SETTINGS = {
    "num_iterations": 300,
    "learning_rate": 0.3,
    "num_leaves": 15,
    "min_data_in_leaf": 30,
    "min_data_per_group": 60,
    "cat_smooth": 20,
    # The best threshold or set of values fits a few cases' many moments. A random one cannot.
    "extra_trees": True,
}
_CHUNK = 16_384


class _Candidates(NamedTuple):
    classes: Int[np.ndarray, "examples candidates"]
    chances: Float[np.ndarray, "examples candidates"]
    """By the rule."""
    ranked: Bool[np.ndarray, "examples candidates"]
    """Those that get a row."""
    inputs: Float[np.ndarray, "examples candidates inputs"]

    def table(self, of_examples: Table) -> Table:
        return np.hstack([of_examples[np.nonzero(self.ranked)[0]], self.inputs[self.ranked]])


class _History:
    """Where in the log each activity occurs."""

    def __init__(self, activities: Codes, events: pl.DataFrame) -> None:
        self.activities, self._lengths, self._size = (
            activities,
            prefix_lengths(events),
            events.height,
        )
        self._keys = np.sort(activities.astype(np.int64) * self._size + np.arange(self._size))

    def candidates(self, counted: Counted, rows: Rows) -> _Candidates:
        classes = np.argsort(-counted.chances, axis=1)[:, :CANDIDATES]
        chances, overall = (
            np.take_along_axis(a, classes, 1) for a in (counted.chances, counted.overall)
        )
        here = classes * self._size + rows[:, None]
        end, start = (
            np.searchsorted(self._keys, at, "right")
            for at in (here, here - self._lengths[rows, None])
        )
        events_ago = np.where(end > start, here - self._keys[end - 1], np.nan)
        inputs = classes, chances, counted.evidence[:, None], overall, end - start, events_ago
        stacked = np.stack(np.broadcast_arrays(*inputs), axis=2, dtype=np.float32)
        ranked = chances > LEAST_CHANCE
        ranked[:, :2] = True
        return _Candidates(classes, chances, ranked, stacked)


class Ranking(NamedTuple):
    groups: list[int]
    """For each class, its group of trees. The rare ones have 0."""
    trees: Trees


def fit_ranking(data: TrainingData, columns: Columns, table: Table) -> Ranking:
    """`table` has a row for each of the data's landmarks."""
    examples, found = data.landmarks, _out_of_fold(data)
    # The last column is for all the classes that are no candidates.
    is_label = found.classes == examples.labels[:, None]
    likelihoods = np.column_stack([is_label, ~is_label.any(axis=1)]).astype(np.float32)
    waiting, partial = examples.partial_labels
    likelihoods[waiting, :-1] = np.take_along_axis(partial, found.classes[waiting], 1)
    likelihoods[waiting, -1] = np.median(partial, axis=1)
    usable = examples.labels >= 0
    usable[waiting] = True
    if data.targets.next_time:
        # Moments repeat their prefixes, so where each has many candidates a sample will do.
        share = MOST_ROWS / found.ranked.sum()
        usable &= np.random.default_rng(data.settings.seed).random(len(usable)) < share
    counts = np.bincount(examples.labels[examples.labels >= 0], minlength=len(data.targets.classes))
    common, groups = np.argsort(-counts, kind="stable")[:COMMON], np.zeros(len(counts), int)
    groups[common] = np.arange(1, len(common) + 1)
    weights = data.recency.weights("next_activity", examples.time)
    train, validation = (
        _objective(
            table[at], _Candidates(*(a[at] for a in found)), groups, likelihoods[at], weights[at]
        )
        for at in (usable & ~examples.held_out, usable & examples.held_out)
    )
    categorical = [*columns.categorical, table.shape[1]]
    settings = SETTINGS | {"seed": data.settings.seed}
    return Ranking(groups.tolist(), Trees.boost(train, validation, categorical, settings))


def rank(
    ranking: Ranking,
    followers: Followers,
    table: Table,
    events: pl.DataFrame,
    rows: Rows,
    idle: Seconds,
) -> Float[np.ndarray, "prefixes classes"]:
    history, parts = _History(followers.targets.codes(events[ACTIVITY]), events), []
    for at in _chunks(np.arange(len(rows))):
        counted = followers(history.activities[rows[at]], idle[at])
        found, chances = history.candidates(counted, rows[at]), counted.chances.astype(float)
        cells = np.nonzero(found.ranked)[0], found.classes[found.ranked]
        chances[cells] *= np.exp(
            ranking.trees(found.table(table[at]), np.take(ranking.groups, cells[1]))
        )
        parts.append(chances / chances.sum(axis=1, keepdims=True))
    return np.concatenate(parts)


def _out_of_fold(data: TrainingData) -> _Candidates:
    """Each example's candidates, by a rule that has not counted its own case."""
    examples, fold = data.landmarks, data.known
    history = _History(data.targets.codes(fold.events[ACTIVITY]), fold.events)
    folds, scored = fold.prefixes["case"].rle_id().to_numpy() % FOLDS, fold.scored
    order, parts = [], []
    for number in np.unique(folds[examples.rows]):
        followers = Followers.fit(data, scored[folds[scored] != number])
        for at in _chunks(np.flatnonzero(folds[examples.rows] == number)):
            counted = followers(examples.last[at], examples.idle[at])
            parts.append(history.candidates(counted, examples.rows[at]))
            order.append(at)
    back = np.concatenate(order).argsort()
    return _Candidates(*(np.concatenate(arrays)[back] for arrays in zip(*parts, strict=True)))


def _objective(
    table: Table,
    found: _Candidates,
    groups: np.ndarray,
    likelihoods: np.ndarray,
    weights: np.ndarray,
) -> Objective:
    """The loss is minus the log of the chance of what was seen: a class, or a wait so far."""
    examples = np.nonzero(found.ranked)[0]
    priors, fits = found.chances[found.ranked], likelihoods[:, :-1][found.ranked]
    fixed = np.column_stack([found.chances * ~found.ranked, 1 - found.chances.sum(axis=1)]).clip(0)
    fixed_total, fixed_seen = fixed.sum(axis=1), (fixed * likelihoods).sum(axis=1) + 1e-12

    def totals(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        odds = priors * np.exp(scores)
        seen = np.bincount(examples, odds * fits) + fixed_seen
        return odds, np.bincount(examples, odds) + fixed_total, seen

    def loss(scores: np.ndarray) -> float:
        _, total, seen = totals(scores)
        return float(weights @ np.log(total / seen) / weights.sum())

    def derivatives(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        odds, total, seen = totals(scores)
        chances, weight = odds / total[examples], weights[examples]
        slopes = weight * (chances - odds * fits / seen[examples])
        # Two rivals' scores move apart at once, so each takes half a Newton step.
        return slopes, 2 * weight * chances * (1 - chances)

    return Objective(found.table(table), groups[found.classes[found.ranked]], loss, derivatives)


def _chunks(places: np.ndarray) -> list[np.ndarray]:
    return np.split(places, range(_CHUNK, len(places), _CHUNK))
