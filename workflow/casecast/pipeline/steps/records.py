"""What every fit leaves behind: its test predictions, and its row of runs.csv."""

from pathlib import Path
from typing import Any

import polars as pl

from casecast.evaluation.runs import Run, score_run
from casecast.files import read_json, write_json
from casecast.pipeline.steps.tables import write_parquet
from casecast.snapshots.splits import Fold


def write_run(fold: Fold, run: Run, label: dict[str, Any], predictions: Path, record: Path) -> None:
    table, figures = score_run(fold, run)
    measured = {
        name: value for name, value in vars(run).items() if name not in ("classes", "probabilities")
    }
    write_parquet(table, predictions)
    write_json(record, label | figures | measured)


def read_runs(records: list[Path]) -> pl.DataFrame:
    rows = [read_json(path) for path in records]
    for row in rows:
        del row["history"]
    return pl.DataFrame(rows, infer_schema_length=None)
