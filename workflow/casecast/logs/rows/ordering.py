"""Putting events in order."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from casecast.logs.columns import matching, no_such_column, plain
from casecast.logs.event_log import Layout
from casecast.logs.schema import OFFSET
from casecast.logs.table import Table
from casecast.logs.values import as_text, to_numbers, without_blanks
from casecast.messages import counted, quoted
from casecast.settings import Reading

_NEWEST_FIRST = 0.95
"""The share of steps within cases that go back in time in an export that is upside down."""
_WHOLE = r"^-?(\d+|\d{1,3}([,.]\d{3})+)$"
_SORTING = {"sorting", "sortingcolumn", "sortorder", "sortkey", "sortindex"}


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


def find_sorting(table: Table, reading: Reading, layout: Layout | None) -> str | None:
    """The column that the user names, else that of the earlier export, else a usual one."""
    columns, name = table.frame.columns, reading.sorting or (layout and layout.sorting)
    # An event table is in order already, and no longer has the column.
    if name and OFFSET not in columns:
        if found := matching(name, columns):
            return found
        raise no_such_column(name, columns, "sorting")
    usual = (column for column in columns if plain(column) in _SORTING and not layout)
    return next((column for column in usual if _ranks(table, column).dtype.is_numeric()), None)


def find_order(
    table: Table,
    cases: pl.Series,
    instants: pl.Series,
    keep: pl.Series,
    same_event: pl.Series | None,
    sorting: str | None,
) -> Order:
    """Cases by their start and then their id; events by time, by `sorting`, and as in the file.

    So the order does not depend on how a file was sorted, as far as the times can tell. Rows that
    share a number in `same_event` are one event, which stands where the first of them does.
    """
    events = pl.DataFrame({"case": cases, "time": instants, "keep": keep}).with_row_index("row")
    events, notes = _oldest_first(events, table)
    if sorting:
        events = events.with_columns(rank=_ranks(table, sorting)[events["row"]])
        notes.append(f"Ordered the events that share a time by {quoted([sorting])}.")
    if same_event is not None:
        events = events.with_columns(event=same_event[events["row"]]).with_row_index("place")
        events = events.sort(pl.min("place").over("event"))
    events = events.filter("keep")

    timed = events.drop_nulls("time")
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


def _oldest_first(events: pl.DataFrame, table: Table) -> tuple[pl.DataFrame, list[str]]:
    """Turn round each file that lists the newest events first."""
    file, export = pl.lit(0), pl.lit(0) if table.exports is None else table.exports
    if table.files and table.exports is not None:
        file = pl.lit(pl.Series([name for name, _ in table.files]).rle_id()[table.exports])
    events = events.with_columns(file=file, export=export)
    within = "case" if table.exports is None else ["case", "export"]
    step = pl.col("time").to_physical().diff().over(within)
    counts = (
        events.drop_nulls("time")
        .with_columns(back=step < 0, moves=step != 0)
        .group_by("file")
        .agg(pl.sum("back", "moves"))
    )
    upside_down = pl.col("back") > _NEWEST_FIRST * pl.col("moves")
    notes = []
    if len(turned := counts.filter(upside_down)["file"]):
        row = pl.col("row").cast(pl.Int64)
        events = events.sort("file", row * (1 - 2 * pl.col("file").is_in(turned.implode())))
        notes.append("The file lists the newest events first, so tied events were reversed too.")
    if back := int(counts.filter(~upside_down)["back"].sum()):
        notes.append(f"Sorted by time: {counted(back, 'event')} stood after a later one.")
    return events, notes


def _ranks(table: Table, name: str) -> pl.Series:
    text = without_blanks(as_text(table.frame[name]))
    whole = (
        text.str.replace_all(r"[,.](\d{3})\b", "$1") if text.str.contains(_WHOLE).all() else text
    )
    for ranks in (
        whole.cast(pl.Int128, strict=False),
        to_numbers(text, "."),
        to_numbers(text, ","),
    ):
        if ranks.null_count() == text.null_count():
            return ranks
    # Padding each run of digits puts EV8 before EV10.
    return text.str.replace_all(r"\d+", "0" * 20 + "$0").str.replace_all(r"0*(\d{20})", "$1")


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
