"""Refusing a reading that is possible but almost surely not what the file means."""

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.logs.case_level import is_case_level
from casecast.logs.columns import ROW_FOR_EACH_CASE, setting, usually_named
from casecast.logs.rows.ordering import Order
from casecast.logs.schema import ACTIVITY, CASE
from casecast.logs.table import Table
from casecast.logs.times.event_times import EventTimes
from casecast.logs.times.spellings import looks_dated
from casecast.logs.values import as_text
from casecast.messages import counted, quoted

_LIFECYCLE = ["start", "started", "complete", "completed", "end", "schedule", "suspend", "resume"]
_FEW = 100
"""Up to this many values, it is no sign of an id that each occurs once."""


def refuse_lifecycle_as_activity(table: Table, activities: pl.Series, name: str) -> None:
    rivals = [rival for rival in usually_named("activity", table.frame.columns) if rival != name]
    if rivals and activities.unique().str.to_lowercase().is_in(_LIFECYCLE).all():
        raise CasecastError(
            f"The column {quoted([name])} holds only {quoted(activities.unique().sort())}, so the "
            f"activity may be in {quoted(rivals)}. Choose with {setting('activity')}."
        )


def refuse_date_of_case(table: Table, cases: pl.Series, times: EventTimes, order: Order) -> None:
    """A ticket's creation or closing date has a usual name too, but does not order its events."""
    cases, taken = order.of(cases), times.columns
    if not is_case_level(cases, order.of(times.instants)):
        return
    dated = (column for column in table.frame if column.name not in taken and looks_dated(column))
    if rivals := [c.name for c in dated if not is_case_level(cases, as_text(order.of(c)))]:
        raise CasecastError(
            f"The column {quoted(taken)} has one value for a whole case, so the time of events "
            f"may be in {quoted(rivals)}. Choose with {setting('time')}."
        )


def refuse_id_as_activity(activities: pl.Series, cases: pl.Series, names: list[str]) -> None:
    count = activities.n_unique()
    if count <= _FEW:
        return
    one_a_case = pl.DataFrame({CASE: cases, ACTIVITY: activities}).n_unique() == cases.n_unique()
    like_an_id = count > 0.9 * len(activities) or (one_a_case and count > 0.9 * cases.n_unique())
    if like_an_id or count > limits.ACTIVITIES:
        limit = f", and the limit is {limits.ACTIVITIES:,}" if count > limits.ACTIVITIES else ""
        raise CasecastError(
            f"The activity column {quoted(names)} is likely an id or free text: it has "
            f"{count:,} different values in {counted(len(activities), 'event')}{limit}. "
            f"Name the column of activities with {setting('activity')}."
        )


def note_event_id_as_case(cases: pl.Series, names: list[str]) -> list[str]:
    if len(cases) <= _FEW or cases.n_unique() < len(cases):
        return []
    return [
        f"Every case has one event, so {quoted(names)} may be the id of events. "
        f"Check {setting('case')}. {ROW_FOR_EACH_CASE}"
    ]


def note_classifier(table: Table, names: list[str]) -> list[str]:
    """XES takes the first as its default. A later one matters if it refines the activity."""
    declared = [keys for keys in table.classifiers if {*keys} <= {*table.frame.columns}]
    others = [keys for keys in declared if {*keys} > {*names} or declared[0] == keys != names]
    if not others:
        return []
    return [
        f"The activity is {quoted(names)}. The file also declares a classifier of "
        f"{quoted(others[0])}: to use it, list those in {setting('activity')}."
    ]
