"""Putting events in order."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from casecast.logs.table import Table
from casecast.logs.values import as_text, without_blanks
from casecast.messages import counted

_NEWEST_FIRST = 0.95
"""The share of steps within cases that go back in time in an export that is upside down."""


@dataclass(frozen=True)
class Order:
    rows: pl.Series | None
    """The rows of the file in their new order; None if they are in order already."""
    timed_by: pl.Series | None
    """For each event in the new order, the row that gives its time; None if always its own."""
    notes: list[str]

    def of(self, column: pl.Series) -> pl.Series:
        return column if self.rows is None else column[self.rows]

    def of_times(self, column: pl.Series) -> pl.Series:
        return self.of(column) if self.timed_by is None else column[self.timed_by]


def find_order(
    table: Table, cases: pl.Series, instants: pl.Series, keep: pl.Series, sorting: str | None
) -> Order:
    """Cases by their start and then their id; events by time, by `sorting`, and as in the file.

    So the order does not depend on how a file was sorted, as far as the times can tell.
    """
    events = pl.DataFrame({"case": cases, "time": instants}).with_row_index("row")
    if sorting:
        events = events.with_columns(rank=_ranks(table, sorting))
    if table.exports is not None:
        events = events.with_columns(export=table.exports)
    events, notes = events.filter(keep), []

    timed = events.drop_nulls("time")
    within = ["case", "export"] if "export" in events else ["case"]
    steps = timed.select(pl.col("time").to_physical().diff().over(within)).to_series()
    back, forward = int((steps < 0).sum()), int((steps > 0).sum())
    if back > _NEWEST_FIRST * (back + forward):
        events = events.reverse()
        notes.append("The file lists the newest events first, so tied events were reversed too.")
    elif back:
        notes.append(f"Sorted by time: {counted(back, 'event')} stood after a later one.")

    events = events.with_columns(timed_by=pl.when(pl.col("time").is_not_null()).then("row"))
    if 0 < timed.height < events.height:
        beside = pl.col("time", "timed_by").forward_fill().backward_fill().over("case")
        events = events.with_columns(beside)
        notes += _note_missing(events, timed.height)

    events = events.with_columns(start=pl.col("time").min().over("case"))
    first_row = pl.col("row").min().over("case")
    untimed_place = pl.when(pl.col("start").is_null()).then(first_row)
    keys = ["start", untimed_place, "case", "time", *(["rank"] if sorting else [])]
    events = events.sort(keys, nulls_last=True, maintain_order=True)
    in_order = np.array_equal(events["row"].to_numpy(), np.arange(len(cases)))
    timed_by = events["timed_by"] if instants.has_nulls() else None
    return Order(None if in_order else events["row"], timed_by, notes)


def _ranks(table: Table, name: str) -> pl.Series:
    text = without_blanks(as_text(table.frame[name]))
    ranks = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # Keys such as A1 and A2 sort as text.
    return text if ranks.null_count() > text.null_count() else ranks


def _note_missing(events: pl.DataFrame, timed: int) -> list[str]:
    notes = []
    if filled := events["time"].count() - timed:
        notes.append(
            f"Gave {counted(filled, 'event')} without a time that of the event before it in its "
            "case, or at the start of a case that of the next."
        )
    if untimed := events.filter(pl.col("time").is_null())["case"].n_unique():
        notes.append(f"Kept {counted(untimed, 'case')} without any time in file order.")
    return notes
