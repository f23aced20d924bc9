"""A fold, from the files of earlier steps."""

from pathlib import Path

from casecast.pipeline.steps.tables import read_parquet
from casecast.snapshots.splits import Fold


def read_fold(events: Path, prefixes: Path) -> Fold:
    return Fold.of(read_parquet(events), read_parquet(prefixes))
