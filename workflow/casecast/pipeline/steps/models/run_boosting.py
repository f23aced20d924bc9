from pathlib import Path
from typing import Any

from casecast.features.selection import Attributes
from casecast.learners.boosting import run_boosting
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.records import write_fit
from casecast.pipeline.steps.tables import read_parquet


def run(
    events: Path,
    prefixes: Path,
    attributes: Path,
    predictions: Path,
    record: Path,
    label: dict[str, Any],
) -> None:
    fold = read_fold(events, prefixes)
    fit = run_boosting(fold, Attributes.of(read_parquet(attributes)), label["seed"])
    write_fit(fold, fit, label | {"model": "boosting", "features": "Full"}, predictions, record)
