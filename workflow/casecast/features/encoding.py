"""Events as input vectors (the paper's section 4.2), held by their active columns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.features.clusters import Clusters
from casecast.features.event_features import change_of, event_features, misleading, value_of
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes
from casecast.files import read_json, write_json
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.splits import Fold
from casecast.vocabulary import Vocabulary

CLUSTER = "cluster"
RARE = 3
"""`Full` pools the values that occur in fewer training cases than this."""

Active = tuple[Int[np.ndarray, " events"], Float[np.ndarray, " events"]]
"""For each event, one column of its input vector and the number there; 0 for no column at all."""


@dataclass(frozen=True)
class OneHot:
    """A column for each value (Definition 11). Others are ignored, or pooled in a last column."""

    vocabulary: Vocabulary
    pooled: bool = False

    @property
    def width(self) -> int:
        return len(self.vocabulary) + self.pooled

    def active(self, column: pl.Series) -> Iterator[Active]:
        codes = self.vocabulary.codes(column)
        if self.pooled:
            codes = np.where((codes < 0) & column.is_not_null().to_numpy(), self.width - 1, codes)
        yield np.maximum(codes, 0), codes >= 0


@dataclass(frozen=True)
class Quantity:
    """A column for each knot. A number is shared between the two knots around it.

    Unlike buckets this keeps order and distance; unlike one scaled input it can learn thresholds.
    """

    knots: list[float]

    @property
    def width(self) -> int:
        return len(self.knots)

    def active(self, column: pl.Series) -> Iterator[Active]:
        numbers = column.cast(pl.Float64).to_numpy()
        known = np.isfinite(numbers)
        # arcsinh is a logarithm that also takes zero and negative numbers.
        scaled = np.arcsinh(np.where(known, numbers, 0))
        place = np.interp(scaled, np.arcsinh(self.knots), np.arange(self.width))
        below = np.minimum(place.astype(np.int32), self.width - 2)
        yield below, (below + 1 - place) * known
        yield below + 1, (place - below) * known


@dataclass(frozen=True)
class Inputs:
    """Input vectors by their active columns. Each event has the same number of slots."""

    columns: Int[np.ndarray, "events slots"]
    weights: Float[np.ndarray, "events slots"]


@dataclass(frozen=True)
class Encoder:
    """The features that make up an input vector (Table 1). The activity comes first."""

    features: FeatureSet
    attributes: list[str]
    case_attributes: list[str]
    fields: dict[str, OneHot | Quantity]

    @property
    def width(self) -> int:
        return sum(field.width for field in self.fields.values())

    @property
    def slot_fields(self) -> Int[np.ndarray, " slots"]:
        """The field that each slot belongs to."""
        sizes = [2 if isinstance(field, Quantity) else 1 for field in self.fields.values()]
        return np.repeat(np.arange(len(sizes)), sizes)

    def used(self, attributes: list[str]) -> list[str]:
        """Those of `attributes` that have a field. Others did not vary in the training cases."""
        return [n for n in attributes if value_of(n) in self.fields or change_of(n) in self.fields]

    def encode(self, events: pl.DataFrame, cluster_labels: np.ndarray | None = None) -> Inputs:
        """The input vector of each event (Definition 18). Cases must stand together, in order."""
        # Filling slot by slot and turning the result is quicker than writing down its columns.
        shape = (len(self.slot_fields), events.height)
        columns, weights = np.empty(shape, np.int32), np.empty(shape, np.float32)
        of_events, of_cases = self.used(self.attributes), self.used(self.case_attributes)
        sources = _sources(events, self.features, of_events, of_cases)
        slot = offset = 0
        for source in chain(sources, [pl.Series(CLUSTER, cluster_labels)]):
            if field := self.fields.get(source.name):
                for column, weight in field.active(source):
                    columns[slot], weights[slot] = offset + column, weight
                    slot += 1
                offset += field.width
        columns = np.ascontiguousarray(columns.T)
        return Inputs(columns, np.ascontiguousarray(weights.T))

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        stored["features"] = FeatureSet(**stored["features"])
        stored["fields"] = {
            name: Quantity(**field)
            if "knots" in field
            else OneHot(Vocabulary(**field["vocabulary"]), field["pooled"])
            for name, field in stored["fields"].items()
        }
        return cls(**stored)


def fit_encoder(
    train: Fold, features: FeatureSet, attributes: Attributes, clusters: Clusters | None
) -> Encoder:
    """Learn vocabularies and scales from training cases."""
    of_events = attributes.usable if features.full else attributes.selected if features.raw else []
    of_cases = attributes.case if features.full else []
    fields: dict[str, OneHot | Quantity] = {}
    for source in _sources(train.events, features, of_events, of_cases):
        if source.name == ACTIVITY or not features.full:
            fields[source.name] = OneHot(Vocabulary.of(source))
        elif source.dtype.is_numeric() and source.drop_nulls().n_unique() > 1:
            fields[source.name] = _quantity(source)
        elif source.n_unique() > 1:
            fields[source.name] = _pooled(source, train.prefixes["case"])
    if clusters is not None:
        fields[CLUSTER] = OneHot(Vocabulary([str(label) for label in range(clusters.count)]))
    unused = misleading(train) if features.full else []
    fields = {name: field for name, field in fields.items() if field.width and name not in unused}
    return Encoder(features, of_events, of_cases, fields)


def _sources(
    events: pl.DataFrame, features: FeatureSet, of_events: list[str], of_cases: list[str]
) -> Iterator[pl.Series]:
    yield events[ACTIVITY]
    if features.full:
        yield from event_features(events, of_events, of_cases)
    else:
        yield from (events[name].alias(value_of(name)) for name in of_events)


def _pooled(column: pl.Series, cases: pl.Series) -> OneHot:
    values = pl.DataFrame({"value": column, "case": cases}).drop_nulls().unique()
    common = values.filter(pl.len().over("value") >= RARE)
    return OneHot(Vocabulary.of(common["value"]), pooled=common.height < values.height)


def _quantity(column: pl.Series) -> Quantity:
    numbers = column.drop_nulls().to_numpy()
    count = int(np.clip(np.sqrt(len(numbers)) / 16, 4, 32))
    knots = np.quantile(numbers, np.linspace(0, 1, count), method="nearest")
    return Quantity(np.unique(knots).tolist())
