"""Writing tables for other programs."""

import gzip
import re
from pathlib import Path

import polars as pl

from casecast.files import atomic
from casecast.logs.values import is_text

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write a CSV file in which no text is run by a spreadsheet as a formula."""
    columns = [
        _harmless(column).alias(re.sub(_FORMULA, r"'\g<0>", column.name)) for column in frame
    ]
    with atomic(Path(path)) as scratch, scratch.open("wb") as file:
        pl.DataFrame(columns).write_csv(file)


def write_xes(events: pl.DataFrame, path: Path) -> None:
    """Write an event table as XES, gzipped if the name ends in .gz.

    Columns that start with "case:" become attributes of traces.
    """
    from casecast.logs.formats.pm4py_engine import serialise

    xml = serialise(events)
    with atomic(Path(path)) as scratch:
        scratch.write_bytes(gzip.compress(xml, mtime=0) if scratch.suffix == ".gz" else xml)


def _harmless(column: pl.Series) -> pl.Series:
    if not is_text(column):
        return column
    return column.cast(pl.String).str.replace(_FORMULA, "'$0")
