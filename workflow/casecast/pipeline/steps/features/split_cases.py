from pathlib import Path
from typing import Any

import polars as pl

from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.settings import Splitting, parse
from casecast.snapshots.splits import split_cases


def run(
    events: Path,
    prefixes: Path,
    fold: int,
    splitting: dict[str, Any],
    running: Path | None = None,
    end_activities: list[str] | None = None,
) -> None:
    cases = read_parquet(running).to_series() if running else pl.Series(dtype=pl.String)
    table = split_cases(
        read_parquet(events), cases, parse(Splitting, splitting), fold, end_activities
    )
    write_parquet(table, prefixes)
