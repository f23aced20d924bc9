"""The Parquet files that steps hand to each other."""

from pathlib import Path

import polars as pl

from casecast.files import atomic


def read_parquet(path: Path) -> pl.DataFrame:
    # polars would take brackets and stars in a folder's name for a pattern.
    return pl.read_parquet(path, glob=False)


def write_parquet(table: pl.DataFrame, path: Path) -> None:
    with atomic(path) as scratch:
        table.write_parquet(scratch)
