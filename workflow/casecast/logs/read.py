"""From a file or a frame to the event table."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import sanity_checks
from casecast.logs.attributes import name_attributes, type_attributes
from casecast.logs.columns import Roles, find_roles
from casecast.logs.event_log import EventLog, Layout
from casecast.logs.formats.detect import read_file
from casecast.logs.formats.frames import from_frame
from casecast.logs.labels import read_activities, read_cases
from casecast.logs.ordering import find_order
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, STANDARD, TIME
from casecast.logs.table import Table
from casecast.logs.times.event_times import read_event_times
from casecast.logs.times.stray_times import check_latest_times
from casecast.messages import quoted
from casecast.settings import Reader, Reading

_NO_SETTINGS = Reading()


def read_log(
    source: Any,
    reading: Reading = _NO_SETTINGS,
    *,
    reader: Reader = "builtin",
    layout: Layout | None = None,
) -> EventLog:
    """Read XES, CSV, TSV, xlsx or Parquet, gzipped or not, or a pandas or polars frame.

    `layout` is how an earlier export of the same log was read. It settles what neither `reading`
    nor the file does.
    """
    is_file = isinstance(source, str | os.PathLike)
    try:
        table = read_file(Path(source), reading, reader, layout) if is_file else from_frame(source)
        # Rebinding lets go of the first table, so that typing can free each column.
        table = table.with_safe_names()
        return _interpret(table, reading, layout)
    except CasecastError as error:
        raise CasecastError(f"Cannot read {source if is_file else 'the log'}. {error}") from None


def _interpret(table: Table, reading: Reading, layout: Layout | None) -> EventLog:
    roles = find_roles(table.frame.columns, reading, layout)
    cases = read_cases(table, roles.case)
    activities, notes = read_activities(table, roles.activity)
    sanity_checks.refuse_id_as_activity(activities, cases, roles.activity)
    times = read_event_times(table, cases, roles.time, reading, layout)
    notes += times.notes
    notes += check_latest_times(table, cases, times, confirmed=bool(reading.time))
    order = find_order(cases, times.instants)
    # An earlier export, a setting or a standard name leaves nothing to doubt.
    if not layout:
        notes += sanity_checks.note_event_id_as_case(cases, roles.case)
        if not reading.activity and roles.activity != [ACTIVITY]:
            sanity_checks.refuse_lifecycle_as_activity(table, activities, roles.activity[0])
        if not reading.time and times.columns not in ([], [TIME]):
            sanity_checks.refuse_date_of_case(table, cases, times, order)

    names = name_attributes(_other_columns(table, roles, times.columns), layout)
    typed = type_attributes(table, names, order, times, reading.decimal, layout)
    standard = {
        CASE: order.of(cases),
        ACTIVITY: order.of(activities),
        TIME: order.of_times(times.instants),
        OFFSET: order.of_times(times.offsets),
    }
    resolved = Layout(
        case=roles.case,
        activity=roles.activity,
        time=times.columns,
        time_format=times.time_format,
        date_format=times.date_format,
        timezone=times.timezone,
        encoding=reading.encoding or (layout.encoding if layout else None),
        decimal=typed.decimal,
        kinds=typed.kinds,
    )
    events = pl.DataFrame(standard).hstack(typed.columns)
    log = EventLog(events, resolved, [*table.notes, *notes, *order.notes, *typed.notes])
    return _with_absent_attributes(log, layout) if layout and table.omits_empty else log


def _with_absent_attributes(log: EventLog, earlier: Layout) -> EventLog:
    """Add as empty columns the attributes that an earlier export had and no event here has."""
    absent = sorted(earlier.kinds.keys() - log.layout.kinds.keys())
    if not absent:
        return log
    kinds = dict(sorted((earlier.kinds | log.layout.kinds).items()))
    layout = log.layout.model_copy(update={"kinds": kinds})
    types = layout.schema_of_events
    events = log.events.with_columns(pl.lit(None, types[name]).alias(name) for name in absent)
    note = f"No event has {quoted(absent)}, which the model knows: taken as missing."
    return EventLog(events[types.names()], layout, [*log.notes, note])


def _other_columns(table: Table, roles: Roles, time_columns: list[str]) -> list[str]:
    taken = {roles.case, *roles.time, *time_columns, *(STANDARD if OFFSET in table.frame else ())}
    # The parts of a joined activity stay attributes, as lifecycle:transition does in the paper.
    taken |= {name for name in roles.activity if name in STANDARD or len(roles.activity) == 1}
    # pm4py marks the columns that it adds for its own use with @@.
    return [name for name in table.frame.columns if name not in taken and name[:2] != "@@"]
