"""A table with a row for each case, and a column for the date of each step."""

from dataclasses import replace

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import matching, no_such_column, setting
from casecast.logs.event_log import Layout
from casecast.logs.schema import ACTIVITY, OFFSET, TIME
from casecast.logs.table import Table, check_shape, stacked
from casecast.settings import Reading


def unpivot_milestones(table: Table, reading: Reading, layout: Layout | None) -> Table:
    """A row for each case and milestone, filled or not, with the column's name as its activity.

    The milestones are those that the user names, else those of the earlier export.
    """
    names = reading.milestones or (layout.milestones if layout and not reading.activity else [])
    if not names or OFFSET in table.frame:
        return table
    if reading.activity or reading.time:
        raise CasecastError(
            f"With {setting('milestones')}, the columns that it names give the activities and the "
            f"times. Leave out {setting('activity' if reading.activity else 'time')}."
        )
    frame, milestones = table.frame, []
    for name in names:
        if not (column := matching(name, frame.columns)):
            # JSON leaves out what no open case has reached yet.
            if not (layout and table.omits_empty):
                raise no_such_column(name, frame.columns, "milestones")
            frame = frame.with_columns(pl.lit(None, pl.String).alias(column := name))
        milestones += [] if column in milestones else [column]
    return _unpivot(replace(table, frame=frame, milestones=milestones))


def _unpivot(table: Table) -> Table:
    milestones = table.milestones
    cases, count = table.frame.height, len(milestones)
    check_shape(table.frame.width - count + 2, cases * count)
    rows = pl.int_range(cases * count, eager=True)
    case, milestone = rows // count, rows % count
    times = stacked([table.frame[name] for name in milestones])[milestone * cases + case]
    events = {ACTIVITY: pl.Series(milestones)[milestone], TIME: times}
    spread = table.take(case)
    return replace(spread, frame=spread.frame.drop(milestones).with_columns(**events))
