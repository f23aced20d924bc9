"""The trees' inputs: a summary of a case's past, and the moment at which it is seen."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from casecast.features.event_features import (
    change_of,
    event_features,
    misleading,
    moment_features,
    recent_activities,
    value_of,
)
from casecast.features.feature_sets import FeatureSet
from casecast.learners.base import TrainingData
from casecast.learners.boosting.trees import Table
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.prefixes import DAY, Rows, Seconds, prefix_lengths
from casecast.snapshots.targets import Targets
from casecast.vocabulary import Vocabulary

RECENT = 6
"""The number of last activities that the trees see one by one."""
COUNTED = 40
"""The number of commonest activities whose occurrences so far are counted."""
IDLE, AGE, TIME_OF_WEEK, TIME_OF_DAY = range(-4, 0)
"""The last columns of a table. `TIME_OF_WEEK` is the time since Monday began."""


@dataclass(frozen=True)
class Columns:
    activities: list[str]
    counted: list[int]
    of_events: list[str]
    of_cases: list[str]
    categories: dict[str, list[str] | None]
    """The event features in use, with the values of those that are text."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        """With the attributes that the network's feature set may use."""
        events, features = data.train.events, FeatureSet.parse(data.settings.features)
        of_events = (
            data.attributes.usable if features.full or features.guided else data.attributes.selected
        )
        of_events, of_cases = (
            ([], []) if features.kind == "None" else (of_events, data.attributes.case)
        )
        unused, counts = misleading(data.train), np.bincount(data.targets.codes(events[ACTIVITY]))
        categories = {
            feature.name: Vocabulary.of(feature).values if feature.dtype == pl.String else None
            for feature in event_features(events, of_events, of_cases)
            if feature.name not in unused
        }
        commonest = np.argsort(-counts, kind="stable")[:COUNTED].tolist()
        return cls(data.targets.classes, commonest, of_events, of_cases, categories)

    @property
    def names(self) -> list[str]:
        """For each column, the event feature that it comes from, or else its kind."""
        features = [name for name in self.categories for _ in range(1 + _has_previous(name))]
        return ["recent"] * RECENT + ["count"] * len(self.counted) + features + ["moment"] * 4

    @property
    def categorical(self) -> list[int]:
        names = enumerate(self.names)
        return [n for n, name in names if n < RECENT or self.categories.get(name) is not None]

    def attributes(self, used: Iterable[int]) -> list[str]:
        """Those that these columns need."""
        names = dict(enumerate(self.names))
        features = {names.get(column) for column in used}
        named = [*self.of_cases, *self.of_events]
        return [name for name in named if {value_of(name), change_of(name)} & features]

    def table(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Table:
        """The columns of an attribute that the log lacks are left empty. No split asks for them."""
        moments = moment_features(events, rows, idle)
        week = moments[:, 2] if "weekday" in self.categories else np.full(len(rows), np.nan)
        columns = [*self._of_prefixes(events, rows), *moments.T[:2], week, moments[:, 2] % DAY]
        return np.stack(columns, axis=1, dtype=np.float32)

    def _of_prefixes(self, events: pl.DataFrame, rows: Rows) -> Iterator[np.ndarray]:
        recent = recent_activities(events, Targets(self.activities), RECENT)
        yield from np.maximum(recent[rows], -1).T  # LightGBM takes a negative category as missing.

        lengths, last = prefix_lengths(events)[rows], recent[:, 0].copy()
        for activity in self.counted:
            places = np.flatnonzero(last == activity)
            yield np.searchsorted(places, rows + 1) - np.searchsorted(places, rows + 1 - lengths)

        given = (
            [name for name in names if name in events] for names in (self.of_events, self.of_cases)
        )
        features = {feature.name: feature for feature in event_features(events, *given)}
        for name, known in self.categories.items():
            for back in range(1 + _has_previous(name)):
                if name not in features:
                    yield np.full(len(rows), np.nan)
                    continue
                feature = features[name][np.maximum(rows - back, 0)]
                values = feature.to_numpy() if known is None else Vocabulary(known).codes(feature)
                yield np.where(lengths > back, values, -1)


def _has_previous(feature: str) -> bool:
    """Whether the trees also see its value at the event before the last."""
    return feature.startswith(("waiting", "change of"))
