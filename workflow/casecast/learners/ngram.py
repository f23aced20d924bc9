"""The n-gram: what followed the same last activities in training."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int
from scipy import sparse

from casecast.features.event_features import START, recent_activities
from casecast.files import read_arrays, write_arrays
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes
from casecast.vocabulary import find

LONGEST = 10
"""The most activities in a context."""
SMOOTHING = 4.0
"""How many observations the shorter context counts for, for each distinct follower."""
_BLOCK = 8192
_FILE = "ngram.safetensors"

Contexts = Int[np.ndarray, "prefixes order"]
"""The last activities of each prefix, the latest first."""


@dataclass(frozen=True)
class NGram(Predictor):
    """Witten-Bell smoothing: each context's counts are blended with the next shorter one's."""

    targets: Targets
    keys: list[Int[np.ndarray, " contexts"]]
    """For each length, the contexts that training saw."""
    counts: list[sparse.csr_array]
    """How often each class followed them. An unseen context's -1 points at a last, empty row."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        """Keep the order that is most accurate on validation cases."""
        targets = data.targets
        (contexts, labels), (held_out, right) = (
            (recent_activities(part.events, targets, LONGEST)[rows], targets.labels(part)[rows])
            for part in (data.train, data.validation)
            for rows in [part.scored]
        )
        model, hits = cls.count(targets, contexts, labels), np.zeros(LONGEST)
        for block in _blocks(held_out):
            orders = model._by_order(held_out[block])
            hits += [np.sum(order.argmax(axis=1) == right[block]) for order in orders]
        order = hits.argmax() + 1
        return replace(model, keys=model.keys[:order], counts=model.counts[:order])

    @classmethod
    def count(cls, targets: Targets, contexts: Contexts, labels: Codes) -> Self:
        model = cls(targets, [], [])
        nodes, ones = np.zeros(len(labels), np.int64), np.ones(len(labels), np.float32)
        for activities in contexts.T:
            keys, nodes = np.unique(_key(nodes, activities), return_inverse=True)
            shape = len(keys) + 1, len(targets.classes)
            model.keys.append(keys)
            model.counts.append(sparse.csr_array((ones, (nodes, labels)), shape=shape))
        return model

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        return self.after(recent_activities(events, self.targets, len(self.keys))[rows])

    def extend(self, states: np.ndarray, activities: Codes) -> Prediction:
        return self.after(np.column_stack([activities, states[:, :-1]]))

    def after(self, contexts: Contexts) -> Prediction:
        blocks = [self._by_order(contexts[block])[-1] for block in _blocks(contexts)]
        return Prediction(np.concatenate(blocks), states=contexts)

    def _by_order(self, contexts: Contexts) -> list[Float[np.ndarray, "prefixes classes"]]:
        orders = [self.counts[0].sum(axis=0) / self.counts[0].sum()]
        nodes = np.zeros(len(contexts), np.int64)
        for keys, known, activities in zip(self.keys, self.counts, contexts.T, strict=True):
            nodes = find(keys, _key(nodes, activities))
            counts = known[nodes]
            followers = np.maximum(np.diff(counts.indptr), 1).astype(np.float32)
            blend = counts.toarray() + SMOOTHING * followers[:, None] * orders[-1]
            orders.append(blend / blend.sum(axis=1, keepdims=True))
        return orders[1:]

    def save(self, folder: Path) -> None:
        arrays = {f"keys{n}": keys for n, keys in enumerate(self.keys)}
        arrays |= {f"counts{n}": np.array(sparse.find(c), int) for n, c in enumerate(self.counts)}
        write_arrays(folder / _FILE, arrays, len(self.keys))

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        arrays, order = read_arrays(files[_FILE])
        model = cls(targets, [arrays[f"keys{n}"] for n in range(order)], [])
        for n, keys in enumerate(model.keys):
            *cells, counts = arrays[f"counts{n}"]
            shape = len(keys) + 1, len(targets.classes)
            model.counts.append(sparse.csr_array((counts, cells), shape, np.float32))
        return model


def _key(nodes: np.ndarray, activities: np.ndarray) -> np.ndarray:
    """One number for a known context and the activity before it."""
    return (nodes << 32) + (activities - START)


def _blocks(contexts: Contexts) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, len(contexts), _BLOCK))
