"""LightGBM's trees on all that `Full` knows, and on a summary of the case's past."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import lightgbm
import numpy as np
import polars as pl
from jaxtyping import Float

from casecast.features.event_features import event_features, misleading, recent_activities
from casecast.files import read_json, write_json
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.prefixes import Rows, Seconds, prefix_lengths
from casecast.snapshots.targets import Targets
from casecast.vocabulary import Vocabulary

RECENT = 6
"""The number of last activities that the trees see one by one."""
COUNTED = 40
"""The number of commonest activities whose occurrences so far are counted."""
OWN_MODEL = 2000
"""An activity that ends this many training prefixes gets trees of its own. The rest share theirs.

A round grows a tree for each possible next activity, and few follow any one activity.
"""
MOST_BINARY_LABELS = 300_000
ROUNDS = 500
PATIENCE = 10
TREES = {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 10,
    "min_data_per_group": 20,
    "min_gain_to_split": 2.0,
    "feature_fraction": 0.7,
    "max_bin": 63,
    # Without these two, the step for a rare class is huge and training diverges.
    "lambda_l2": 5.0,
    "max_delta_step": 2.0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}
_FILE = "boosting.json"

Table = Float[np.ndarray, "prefixes columns"]
Examples = tuple[Table, np.ndarray]


@dataclass(frozen=True)
class _Columns:
    """The trees' inputs. The first is the last activity."""

    of_events: list[str]
    of_cases: list[str]
    counted: list[int]
    categories: dict[str, list[str] | None]
    """The event features in use, with the values of those that are text."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        events, attributes, unused = data.train.events, data.attributes, misleading(data.train)
        counts = np.bincount(data.targets.codes(events[ACTIVITY]))
        categories = {
            feature.name: Vocabulary.of(feature).values if feature.dtype == pl.String else None
            for feature in event_features(events, attributes.usable, attributes.case)
            if feature.name not in unused
        }
        commonest = np.argsort(-counts, kind="stable")[:COUNTED].tolist()
        return cls(attributes.usable, attributes.case, commonest, categories)

    def table(self, events: pl.DataFrame, targets: Targets) -> tuple[Table, list[int]]:
        """A row for each prefix, and the numbers of the categorical columns."""
        columns, categorical = zip(*self._each(events, targets), strict=True)
        return np.stack(columns, axis=1, dtype=np.float32), np.flatnonzero(categorical).tolist()

    def _each(self, events: pl.DataFrame, targets: Targets) -> Iterator[tuple[np.ndarray, bool]]:
        recent, lengths = recent_activities(events, targets, RECENT), prefix_lengths(events)
        for activities in recent.T:
            yield np.maximum(activities, -1), True  # LightGBM takes a negative category as missing.

        starts = np.arange(len(lengths)) + 1 - lengths
        for activity in self.counted:
            here = recent[:, 0] == activity
            totals = np.cumsum(here, dtype=np.int32)
            yield totals - (totals - here)[starts], False

        for feature in event_features(events, self.of_events, self.of_cases):
            if feature.name in self.categories:
                known = self.categories[feature.name]
                values = feature.to_numpy() if known is None else Vocabulary(known).codes(feature)
                yield values, known is not None
                if feature.name.startswith(("waiting", "change of")):
                    yield np.where(lengths > 1, np.roll(values, 1), -1), known is not None


@dataclass(frozen=True)
class _Group:
    """The trees for the next activity after some last activities."""

    own: int | None
    """The one activity that they serve, or None for all that have no trees of their own."""
    followers: list[int]
    trees: lightgbm.Booster | None
    """None where only one class follows."""


@dataclass(frozen=True)
class Boosting(Predictor):
    targets: Targets
    columns: _Columns
    groups: list[_Group]
    binary: list[lightgbm.Booster | None]
    """For each of `Targets.split`'s targets. The number of the output is their last input."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        targets, columns, seed = data.targets, _Columns.fit(data), data.settings.seed
        parts = data.train, data.validation
        tables, (categorical, _) = zip(
            *(columns.table(p.events, targets) for p in parts), strict=True
        )
        examples = [
            (table[part.scored], targets.labels(part)[part.scored])
            for part, table in zip(parts, tables, strict=True)
        ]
        counts = np.bincount(examples[0][0][:, 0].astype(int))
        counts[counts == counts[counts > 0].min()] = 0  # The shared trees need some prefixes.
        owners = np.flatnonzero(counts >= OWN_MODEL).tolist()
        groups = [_fit_group(own, owners, examples, categorical, seed) for own in [*owners, None]]

        random, binary = np.random.default_rng(seed), []
        for labels in zip(*(targets.split(targets.binary_labels(p)) for p in parts), strict=True):
            train, validation = (
                _stacked(*pair, random) for pair in zip(tables, labels, strict=True)
            )
            binary.append(_boost(train, validation, categorical, seed) if len(train[1]) else None)
        return cls(targets, columns, groups, binary)

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        table = self.columns.table(events, self.targets)[0][rows]
        chances = np.zeros((len(rows), len(self.targets.classes)), np.float32)
        for group in self.groups:
            if (served := _served(table, group.own, [g.own for g in self.groups[:-1]])).any():
                found = group.trees.predict(table[served], num_threads=1) if group.trees else 1
                chances[np.ix_(served, np.array(group.followers))] = found
        logits = np.zeros((len(rows), self.targets.binary_outputs))
        for trees, outputs in zip(self.binary, self.targets.split(logits), strict=True):
            for number in range(outputs.shape[1] if trees else 0):
                inputs = np.column_stack([table, np.full(len(table), number, np.float32)])
                outputs[:, number] = trees.predict(inputs, raw_score=True)  # type: ignore[union-attr]
        return Prediction(chances, logits)

    def save(self, folder: Path) -> None:
        def text(trees: lightgbm.Booster | None) -> str | None:
            return trees.model_to_string() if trees else None

        groups = [(group.own, group.followers, text(group.trees)) for group in self.groups]
        write_json(folder / _FILE, [asdict(self.columns), groups, list(map(text, self.binary))])

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        def trees(text: str | None) -> lightgbm.Booster | None:
            return lightgbm.Booster(model_str=text) if text else None

        columns, stored, binary = read_json(files[_FILE])
        groups = [_Group(own, followers, trees(text)) for own, followers, text in stored]
        return cls(targets, _Columns(**columns), groups, list(map(trees, binary)))

    @property
    def features(self) -> str:
        return "Full"

    @property
    def attributes(self) -> list[str]:
        return [*self.columns.of_cases, *self.columns.of_events]

    @property
    def input_width(self) -> int:
        doubled = sum(name.startswith(("waiting", "change of")) for name in self.columns.categories)
        return RECENT + len(self.columns.counted) + len(self.columns.categories) + doubled


def _served(table: Table, own: int | None, owners: list[Any]) -> np.ndarray:
    return ~np.isin(table[:, 0], owners) if own is None else table[:, 0] == own


def _fit_group(
    own: int | None, owners: list[int], examples: list[Examples], categorical: list[int], seed: int
) -> _Group:
    table, labels = examples[0]
    followers = np.unique(labels[_served(table, own, owners)])
    if len(followers) == 1:
        return _Group(own, followers.tolist(), None)
    train, validation = (
        (table[rows], np.searchsorted(followers, labels[rows]))
        for table, labels in examples
        for rows in [_served(table, own, owners) & np.isin(labels, followers)]
    )
    trees = _boost(train, validation, categorical, seed, len(followers))
    return _Group(own, followers.tolist(), trees)


def _stacked(table: Table, labels: np.ndarray, random: np.random.Generator) -> Examples:
    """A row for each known binary label, or for a sample of them."""
    known = np.flatnonzero(labels >= 0)
    known = np.sort(random.choice(known, min(len(known), MOST_BINARY_LABELS), replace=False))
    rows, outputs = np.divmod(known, max(labels.shape[1], 1))
    return np.column_stack([table[rows], outputs.astype(np.float32)]), labels[rows, outputs]


def _boost(
    train: Examples, validation: Examples, categorical: list[int], seed: int, classes: int = 1
) -> lightgbm.Booster:
    """Add trees until the log loss on validation prefixes stops falling."""
    objective = "multiclass" if classes > 1 else "binary"
    settings = TREES | {"objective": objective, "num_class": classes, "seed": seed % 2**31}
    learned, judged = (
        lightgbm.Dataset(*e, categorical_feature=categorical) for e in (train, validation)
    )
    if not len(validation[1]):
        return lightgbm.train(settings, learned, PATIENCE)
    stop = lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=1e-4)
    return lightgbm.train(settings, learned, ROUNDS, [judged], callbacks=[stop])
