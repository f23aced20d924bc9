"""The n-gram baseline: what followed the same last activities in training."""

from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from casecast.learners.fit import Fit, scored_rows
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.splits import Fold
from casecast.vocabulary import Vocabulary, find

LONGEST = 10
"""The most activities in a context."""
SMOOTHING = 4.0
"""How many observations the shorter context counts for, for each distinct follower."""
START = -2
"""Stands for the activities before a case began. An unseen activity is -1."""
_BLOCK = 8192


@dataclass(frozen=True)
class _Level:
    """The contexts of one length, and how often each class followed them."""

    keys: Int[np.ndarray, "contexts"]
    counts: sparse.csr_array
    """Has a last, empty row, which is where an unseen context's -1 points."""


@dataclass(frozen=True)
class NGram:
    """Witten-Bell smoothing: each context's counts are blended with the next shorter one's."""

    prior: Float[np.ndarray, "classes"]
    levels: list[_Level]

    @classmethod
    def fit(
        cls,
        contexts: Int[np.ndarray, "prefixes order"],
        answers: Int[np.ndarray, "prefixes"],
        classes: int,
    ) -> "NGram":
        """Count `answers` after `contexts`, whose first column is the latest activity."""
        levels = []
        nodes, ones = np.zeros(len(answers), np.int64), np.ones(len(answers), np.float32)
        for activities in contexts.T:
            keys, nodes = np.unique(_extend(nodes, activities), return_inverse=True)
            counts = sparse.csr_array((ones, (nodes, answers)), shape=(len(keys) + 1, classes))
            levels.append(_Level(keys, counts))
        return cls(np.bincount(answers, minlength=classes) / len(answers), levels)

    def predict(
        self, contexts: Int[np.ndarray, "prefixes order"]
    ) -> Float[np.ndarray, "prefixes classes"]:
        probabilities = np.empty((len(contexts), len(self.prior)), np.float32)
        for start in range(0, len(contexts), _BLOCK):
            block = slice(start, start + _BLOCK)
            probabilities[block] = self._by_order(contexts[block])[-1]
        return probabilities

    def pruned(
        self, contexts: Int[np.ndarray, "prefixes order"], answers: Int[np.ndarray, "prefixes"]
    ) -> tuple["NGram", float]:
        """The model of the order that is most accurate on held-out prefixes, and that accuracy."""
        hits = np.zeros(len(self.levels))
        for start in range(0, len(contexts), _BLOCK):
            block = slice(start, start + _BLOCK)
            orders = self._by_order(contexts[block])
            hits += [np.sum(order.argmax(axis=1) == answers[block]) for order in orders]
        return replace(self, levels=self.levels[: hits.argmax() + 1]), hits.max() / len(answers)

    def _by_order(self, contexts: np.ndarray) -> list[np.ndarray]:
        orders = [self.prior.astype(np.float32)]
        nodes = np.zeros(len(contexts), np.int64)
        for level, activities in zip(self.levels, contexts.T, strict=False):
            nodes = find(level.keys, _extend(nodes, activities))
            counts = level.counts[nodes]
            followers = np.maximum(np.diff(counts.indptr), 1).astype(np.float32)
            blend = counts.toarray() + SMOOTHING * followers[:, None] * orders[-1]
            orders.append(blend / blend.sum(axis=1, keepdims=True))
        return orders[1:]


def _extend(nodes: np.ndarray, activities: np.ndarray) -> np.ndarray:
    """One key for a known context and the activity before it."""
    return (nodes << 32) + (activities - START)


def contexts_of(
    activities: Int[np.ndarray, "events"], lengths: Int[np.ndarray, "events"], order: int = LONGEST
) -> Int[np.ndarray, "events order"]:
    """The last `order` activities of the prefix that ends at each event, latest first."""
    columns = [np.where(lengths > back, np.roll(activities, back), START) for back in range(order)]
    return np.stack(columns, axis=1)


def run_ngram(fold: Fold) -> Fit:
    started = perf_counter()
    prefixes = fold.prefixes
    train, validation, test = scored_rows(fold)
    activities = Vocabulary.of(fold.events[ACTIVITY].filter(prefixes["part"] == "train"))
    classes = Vocabulary.of(prefixes["next"].filter(train))
    contexts = contexts_of(activities.codes(fold.events[ACTIVITY]), prefixes["length"].to_numpy())
    answers = classes.codes(prefixes["next"])
    model = NGram.fit(contexts[train], answers[train], len(classes))
    model, accuracy = model.pruned(contexts[validation], answers[validation])
    trained = perf_counter()
    return Fit(
        classes=classes.values,
        probabilities=model.predict(contexts[test]),
        validation_accuracy=float(accuracy),
        input_width=len(activities),
        train_seconds=trained - started,
        predict_seconds=perf_counter() - trained,
    )
