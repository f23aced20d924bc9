"""Refusing a reading that is possible but almost surely not what the file means."""

from datetime import timedelta

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import setting
from casecast.logs.table import Table, quoted
from casecast.logs.times import looks_dated
from casecast.logs.values import as_text

_LIFECYCLE = ["start", "started", "complete", "completed", "end", "schedule", "suspend", "resume"]
_CONSTANT_CASES = 0.95
_FAR = timedelta(days=5 * 365)


def refuse_lifecycle_as_activity(activities: pl.Series, name: str, rivals: list[str]) -> None:
    if rivals and activities.unique().str.to_lowercase().is_in(_LIFECYCLE).all():
        raise CasecastError(
            f"The column {quoted([name])} holds only {quoted(activities.unique().sort())}, so the "
            f"activity may be in {quoted(rivals)}. Choose with {setting('activity')}."
        )


def refuse_date_of_case(table: Table, cases: pl.Series, times: pl.Series, taken: list[str]) -> None:
    """A ticket's creation or closing date has a usual name too, but does not order its events."""
    if _varies(cases, times):
        return
    others = (column for column in table.frame if column.name not in taken)
    if rivals := [c.name for c in others if looks_dated(c) and _varies(cases, as_text(c))]:
        raise CasecastError(
            f"The column {quoted(taken)} has one value for a whole case, so the time of events "
            f"may be in {quoted(rivals)}. Choose with {setting('time')}."
        )


def refuse_stray_time(table: Table, values: pl.Series, instants: pl.Series) -> None:
    """The latest time decides which cases are running, so one mistyped year would end them all."""
    ordered = instants.drop_nulls().sort()
    if len(ordered) < 3:
        return
    few = max(1, len(ordered) // 100)
    first, last = ordered[few], ordered[-1 - few]
    if (stray := (instants - last > max(_FAR, 3 * (last - first))).fill_null(False)).any():
        raise CasecastError(
            f"The time {quoted(as_text(values.filter(stray)[:1]))} at {table.place(stray)} is "
            f"years after the rest of the log, which runs to {last:%Y-%m-%d}. Correct or empty it."
        )


def _varies(cases: pl.Series, values: pl.Series) -> bool:
    """Whether the value differs within more than a few of the cases that have several events."""
    counts = (
        pl.DataFrame({"case": cases, "value": values})
        .group_by("case")
        .agg(pl.len(), single=pl.col("value").n_unique() == 1)
        .filter(pl.col("len") > 1)
    )
    return counts["single"].sum() < _CONSTANT_CASES * counts.height
