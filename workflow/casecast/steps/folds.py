"""A fold, from the files of earlier steps."""

from pathlib import Path

from casecast.features.splits import Fold
from casecast.steps.tables import read_parquet


def read_fold(events: Path, prefixes: Path) -> Fold:
    return Fold.of(read_parquet(events), read_parquet(prefixes))
