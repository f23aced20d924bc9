from pathlib import Path
from typing import Any

import polars as pl

from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.settings import Completion, Splitting, parse
from casecast.snapshots.splits import split_cases


def run(
    events: Path,
    prefixes: Path,
    fold: int,
    splitting: dict[str, Any],
    running: Path | None = None,
    completion: dict[str, Any] | None = None,
) -> None:
    cases = read_parquet(running).to_series() if running else pl.Series(dtype=pl.String)
    ending = parse(Completion, completion or {})
    table = split_cases(read_parquet(events), cases, parse(Splitting, splitting), fold, ending)
    write_parquet(table, prefixes)
