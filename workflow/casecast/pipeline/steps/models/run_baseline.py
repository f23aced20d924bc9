from pathlib import Path
from typing import Any

from casecast.evaluation.runs import run_learner
from casecast.features.selection import Attributes
from casecast.learners import find_learner
from casecast.learners.base import TrainingData
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.records import write_run
from casecast.pipeline.steps.tables import read_parquet
from casecast.settings import Fitting
from casecast.snapshots.targets import Targets


def run(
    events: Path,
    prefixes: Path,
    attributes: Path,
    predictions: Path,
    record: Path,
    label: dict[str, Any],
    learner: str,
) -> None:
    fold = read_fold(events, prefixes)
    data = TrainingData(
        fold.part("train", "validation"),
        Targets.next_activity(fold.part("train")),
        Attributes.of(read_parquet(attributes)),
        Fitting(seed=label["seed"]),
    )
    found, predictor = run_learner(find_learner(learner), data, fold.part("test"))
    label = label | {"model": learner, "features": predictor.features}
    write_run(fold, found, label, predictions, record)
