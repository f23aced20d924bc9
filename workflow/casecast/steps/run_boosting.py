from pathlib import Path
from typing import Any

from casecast.features.selection import Attributes
from casecast.steps.folds import read_fold
from casecast.steps.records import write_fit
from casecast.steps.tables import read_parquet
from casecast.study.boosting import run_boosting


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
