"""What the report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import get_args

import polars as pl

from casecast.features.feature_sets import FeatureSet
from casecast.forecast.manifest import Quality
from casecast.settings import Cell


@dataclass(frozen=True)
class Score:
    """A row of the summary: one model with one feature set on one log, over all folds."""

    model: str
    features: str
    accuracy: float
    accuracy_std: float | None
    top3_accuracy: float
    macro_f1: float
    log_loss: float
    calibration_error: float
    seen_share: float
    validation_accuracy: float
    input_width: float
    train_seconds: float
    train_seconds_std: float | None
    predict_seconds: float
    n_test: int
    best: bool
    best_on_validation: bool

    @classmethod
    def all_of(cls, summary: pl.DataFrame) -> list["Score"]:
        """The rows of one log, baselines first."""
        rows = summary.select(figure.name for figure in fields(cls)).iter_rows()
        return sorted((cls(*row) for row in rows), key=lambda score: score.is_network)

    @property
    def is_network(self) -> bool:
        return self.model in get_args(Cell)

    @property
    def name(self) -> str:
        return self.features if self.is_network else self.model.replace("ngram", "n-gram")

    @property
    def family(self) -> str:
        """The name without its limit on clusters."""
        return FeatureSet.parse(self.name).kind if self.is_network else self.name

    @property
    def limit(self) -> int:
        return FeatureSet.parse(self.name).limit if self.is_network else 0


@dataclass(frozen=True)
class LogResults:
    """All that the workflow found out about one log, apart from its rows of runs.csv."""

    name: str
    events: pl.DataFrame
    notes: list[str]
    attributes: pl.DataFrame
    running: pl.Series
    """The ids of the cases that have not finished."""
    predictions: Mapping[tuple[str, str], Sequence[Path]]
    """For each model and feature set, one Parquet file a fold."""
    worth: pl.DataFrame | None = None
    profiles: pl.DataFrame | None = None
    quality: Quality = field(default_factory=Quality)

    def predictions_of(self, score: Score) -> pl.DataFrame:
        paths = self.predictions[score.model, score.features]
        return pl.concat(
            pl.read_parquet(path, glob=False).with_columns(fold=fold)
            for fold, path in enumerate(paths)
        )
