"""LightGBM's trees on all that `Full` knows, on a summary of the case's past, and on the moment."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from casecast.files import read_arrays, write_arrays
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.learners.boosting.binary import MOST_ROWS, BinaryTrees, load_binary, save_binary
from casecast.learners.boosting.columns import Columns
from casecast.learners.boosting.ranking import Ranking, fit_ranking, rank
from casecast.learners.boosting.trees import Trees
from casecast.learners.rule import Rule
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.targets import Targets

_FILE = "boosting.safetensors"


@dataclass(frozen=True)
class Boosting(Predictor):
    targets: Targets
    feature_set: str
    columns: Columns
    rule: Rule
    ranking: Ranking
    binary: list[BinaryTrees]
    """For each of `Targets.split`'s targets."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        targets, columns, examples = data.targets, Columns.fit(data), data.landmarks
        table = columns.table(data.known.events, examples.rows, examples.idle)
        ends = targets.next_time.ends, targets.remaining_time.ends, [0.0] * len(targets.outcomes)
        labels = targets.split(examples.binary_labels(targets))
        weights = targets.split(data.recency.binary_weights(examples, targets))
        # The remaining time is what users plan by, so it gets the most work.
        sizes, seed = (MOST_ROWS // 3, MOST_ROWS, MOST_ROWS // 2), data.settings.seed
        binary = [
            BinaryTrees.fit(
                columns, table, ends[n], labels[n], weights[n], examples.held_out, seed, size
            )
            for n, size in enumerate(sizes)
        ]
        ranking = fit_ranking(data, columns, table)
        return cls(targets, data.settings.features, columns, data.fitted(Rule), ranking, binary)

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        table = self.columns.table(events, rows, idle)
        chances = rank(self.ranking, self.rule.followers, table, events, rows, idle)
        logits = np.hstack([trees(table) for trees in self.binary])
        return Prediction.of_logits(self.targets, chances, logits)

    def save(self, folder: Path) -> None:
        self.rule.save(folder)
        arrays, described = save_binary(self.binary)
        parts = (
            self.feature_set,
            asdict(self.columns),
            (self.ranking.groups, asdict(self.ranking.trees)),
            described,
        )
        write_arrays(folder / _FILE, arrays, parts)

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        arrays, (features, columns, (groups, trees), described) = read_arrays(files[_FILE])
        rule, binary = Rule.load(files, targets), load_binary(arrays, described)
        return cls(
            targets, features, Columns(**columns), rule, Ranking(groups, Trees(**trees)), binary
        )

    @property
    def quickest(self) -> Predictor:
        return self.rule

    @property
    def features(self) -> str:
        return self.feature_set

    @property
    def attributes(self) -> list[str]:
        every = [self.ranking.trees, *(binary.trees for binary in self.binary)]
        return self.columns.attributes(column for trees in every for column in trees.used)

    @property
    def input_width(self) -> int:
        return len(self.columns.names)
