from pathlib import Path
from typing import Any

from casecast.learners.ngram import run_ngram
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.records import write_fit


def run(
    events: Path, prefixes: Path, predictions: Path, record: Path, label: dict[str, Any]
) -> None:
    fold = read_fold(events, prefixes)
    label = label | {"model": "ngram", "features": "None"}
    write_fit(fold, run_ngram(fold), label, predictions, record)
