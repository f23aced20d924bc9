"""Writing a forecast, in the format that the file's name asks for."""

from pathlib import Path

import polars as pl

from casecast.errors import CasecastError
from casecast.files import atomic
from casecast.logs.formats.export import write_csv, write_xes
from casecast.logs.schema import CASE, TIME


def check_name(path: Path) -> None:
    if not path.name.lower().endswith((".csv", ".parquet", ".xes", ".xes.gz")):
        raise CasecastError(f"Cannot write {path}: name a .csv, .parquet, .xes or .xes.gz file.")


def write_forecast(forecast: pl.DataFrame, events: pl.DataFrame, path: Path) -> None:
    """XES holds the events up to `as_of` too, with the forecast as trace attributes."""
    check_name(path)
    if path.suffix.lower() in (".csv", ".parquet"):
        write_table(forecast, path)
        return
    traces = forecast.rename(lambda n: CASE if n == "case" else f"case:forecast:{n}")
    events = events.drop(traces.columns[1:], strict=False)
    joined = events.join(traces, on=CASE, maintain_order="left")
    later = pl.col(TIME) > pl.col("case:forecast:as_of").dt.convert_time_zone("UTC")
    write_xes(joined.remove(later), path)


def write_table(table: pl.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".csv":
        times = pl.selectors.datetime().dt.to_string("%Y-%m-%d %H:%M:%S%:z")
        write_csv(table.with_columns(times), path)
    else:
        with atomic(path) as scratch, scratch.open("wb") as file:
            table.write_parquet(file)
