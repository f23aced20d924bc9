from pathlib import Path
from typing import Any

import polars as pl

from casecast.logs.formats.export import write_csv
from casecast.pipeline.steps.records import read_runs
from casecast.pipeline.steps.tables import write_parquet

FIRST_COLUMNS = (
    *("log", "model", "features", "fold", "accuracy", "n_test", "input_width"),
    *("train_seconds", "predict_seconds", "compile_seconds", "protocol", "split", "recipe", "seed"),
    *("top3_accuracy", "macro_f1", "log_loss", "calibration_error", "seen_share"),
)


def run(records: list[Path], runs: Path, table: Path, recipe: str, **_triggers: Any) -> None:
    rows = read_runs(records).with_columns(recipe=pl.lit(recipe))
    rows = rows.select(*FIRST_COLUMNS, pl.exclude(FIRST_COLUMNS))
    write_parquet(rows, runs)
    write_csv(rows, table)
