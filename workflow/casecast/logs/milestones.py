"""A table with a row for each case, and a column for the date of each step."""

from dataclasses import replace

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import matching, no_such_column, setting
from casecast.logs.event_log import Layout
from casecast.logs.schema import ACTIVITY, OFFSET, TIME
from casecast.logs.table import Table, check_shape, stacked
from casecast.settings import Reading


def find_milestones(columns: list[str], reading: Reading, layout: Layout | None) -> list[str]:
    """Those that the user names, else those of the earlier export. An event table has none."""
    names = reading.milestones or (layout.milestones if layout and not reading.activity else [])
    if not names or OFFSET in columns:
        return []
    if reading.activity or reading.time:
        raise CasecastError(
            f"With {setting('milestones')}, the columns that it names give the activities and the "
            f"times. Leave out {setting('activity' if reading.activity else 'time')}."
        )
    found = {name: matching(name, columns) for name in names}
    if absent := [name for name, column in found.items() if column is None]:
        raise no_such_column(absent[0], columns, "milestones")
    return list(dict.fromkeys(filter(None, found.values())))


def row_for_each(table: Table, milestones: list[str]) -> Table:
    """A row for each case and milestone, filled or not, with the column's name as its activity."""
    cases, count = table.frame.height, len(milestones)
    check_shape(table.frame.width - count + 2, cases * count)
    rows = pl.int_range(cases * count, eager=True)
    case, milestone = rows // count, rows % count
    times = stacked([table.frame[name] for name in milestones])[milestone * cases + case]
    events = {ACTIVITY: pl.Series(milestones)[milestone], TIME: times}
    spread = table.take(case)
    return replace(spread, frame=spread.frame.drop(milestones).with_columns(**events))
