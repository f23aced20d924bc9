"""Each activity's clusters of attribute values, and the cluster that an event falls in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.files import read_arrays, write_arrays
from casecast.logs.schema import ACTIVITY
from casecast.vocabulary import Vocabulary, find

BINS = 8
"""The number of equally filled ranges into which a quantity is cut."""
_BLOCK = 4096


@dataclass(frozen=True)
class Coding:
    """Numbers each activity, and each value of each attribute, that training saw."""

    activities: Vocabulary
    values: dict[str, Vocabulary]
    edges: dict[str, list[float]]
    """For the attributes that count by range rather than by value."""

    @classmethod
    def fit(cls, events: pl.DataFrame, by_value: list[str], by_range: list[str]) -> "Coding":
        shares = np.arange(1, BINS) / BINS
        numbers = {name: events[name].drop_nulls().drop_nans().to_numpy() for name in by_range}
        return cls(
            Vocabulary.of(events[ACTIVITY]),
            {name: known for name in by_value if (known := Vocabulary.of(events[name]))},
            {
                name: np.unique(np.quantile(found, shares, method="lower")).tolist()
                for name, found in numbers.items()
                if len(found)
            },
        )

    def encode(
        self, events: pl.DataFrame
    ) -> tuple[Int[np.ndarray, "events"], Int[np.ndarray, "events attributes"]]:
        """The activity and the active one-hot columns of each event; -1 for unseen or missing."""
        columns = np.empty((events.height, len(self.values) + len(self.edges)), np.int32, "F")
        offset = 0
        for field, (name, vocabulary) in enumerate(self.values.items()):
            codes = vocabulary.codes(events[name])
            columns[:, field] = np.where(codes < 0, -1, offset + codes)
            offset += len(vocabulary)
        for field, (name, edges) in enumerate(self.edges.items(), len(self.values)):
            numbers = events[name].cast(pl.Float64).to_numpy()
            ranges = np.searchsorted(edges, numbers)
            columns[:, field] = np.where(np.isnan(numbers), -1, offset + ranges)
            offset += len(edges) + 1
        return self.activities.codes(events[ACTIVITY]), columns


def pair_keys(activities: np.ndarray | int, columns: np.ndarray) -> np.ndarray:
    """One sortable number for a one-hot column under an activity."""
    return (np.asarray(activities, np.int64) << 32) + columns


@dataclass(frozen=True)
class Clusters:
    """An event's scores are its activity's bias plus one row of weights for each of its values.

    Under X-means the scores rank the activity's clusters by nearness. In guided clusters they are
    the logits of the next activity, and the centres lie among the roots of its probabilities.
    """

    coding: Coding
    pairs: Int[np.ndarray, "pairs"]
    """The sorted `pair_keys` that training saw."""
    weights: Float[np.ndarray, "pairs+1 scores"]
    """The last row is zero, so that an unseen value, which is -1, is ignored."""
    bias: Float[np.ndarray, "activities scores"]
    """Minus infinity where an activity has fewer scores than the most."""
    centres: Float[np.ndarray, "activities clusters scores"] | None = None
    """Guided clusters only. An activity with fewer clusters repeats its first."""

    @property
    def count(self) -> int:
        """The most clusters of any activity."""
        return self.bias.shape[1] if self.centres is None else self.centres.shape[1]

    @property
    def attributes(self) -> list[str]:
        return [*self.coding.values, *self.coding.edges]

    def assign(self, events: pl.DataFrame) -> Int[np.ndarray, "events"]:
        """Each event's cluster among those of its activity; -1 for an unseen activity."""
        activities, columns = self.coding.encode(events)
        labels = np.empty(events.height, np.int32)
        for start in range(0, events.height, _BLOCK):
            block = slice(start, start + _BLOCK)
            labels[block] = self._nearest(activities[block], columns[block])
        return np.where(activities < 0, -1, labels)

    def _nearest(self, activities: np.ndarray, columns: np.ndarray) -> np.ndarray:
        scores = self.bias[activities]
        for rows in find(self.pairs, pair_keys(activities, columns.T)):
            scores += self.weights[rows]
        if self.centres is None:
            return scores.argmax(axis=1)
        gaps = self.centres[activities] - root_probabilities(scores)[:, None]
        return np.einsum("ijk,ijk->ij", gaps, gaps).argmin(axis=1)

    def save(self, path: Path) -> None:
        write_arrays(path, *self._stored())

    @classmethod
    def load(cls, path: Path) -> "Clusters":
        return cls._restored(*read_arrays(path))

    def _stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {"pairs": self.pairs, "weights": self.weights, "bias": self.bias}
        if self.centres is not None:
            arrays["centres"] = self.centres
        return arrays, {
            "activities": self.coding.activities.values,
            "values": {name: known.values for name, known in self.coding.values.items()},
            "edges": self.coding.edges,
        }

    @classmethod
    def _restored(cls, arrays: dict[str, np.ndarray], described: dict[str, Any]) -> "Clusters":
        values = {name: Vocabulary(known) for name, known in described["values"].items()}
        coding = Coding(Vocabulary(described["activities"]), values, described["edges"])
        return cls(
            coding, arrays["pairs"], arrays["weights"], arrays["bias"], arrays.get("centres")
        )


@dataclass(frozen=True)
class Clustering:
    clusters: Clusters
    labels: Int[np.ndarray, "events"]
    """For the training events. Guided clusters label them out of fold."""

    def save(self, path: Path) -> None:
        arrays, description = self.clusters._stored()
        write_arrays(path, arrays | {"labels": self.labels}, description)

    @classmethod
    def load(cls, path: Path) -> "Clustering":
        arrays, description = read_arrays(path)
        return cls(Clusters._restored(arrays, description), arrays["labels"])


def root_probabilities(logits: Float[np.ndarray, "events classes"]) -> np.ndarray:
    """Points between which the Euclidean distance is, up to a factor, the Hellinger distance."""
    roots = np.exp((logits - logits.max(axis=1, keepdims=True)) / 2)
    return roots / np.linalg.norm(roots, axis=1, keepdims=True)
