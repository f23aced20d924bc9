"""From a file or a frame to the event table."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import sanity_checks
from casecast.logs.attributes import name_attributes, type_attributes
from casecast.logs.columns import Roles, find_roles, header_score
from casecast.logs.event_log import EventLog, Layout
from casecast.logs.formats.detect import read_file
from casecast.logs.formats.frames import from_frame
from casecast.logs.labels import read_activities, read_cases
from casecast.logs.rows.exports import (
    as_one_table,
    find_overlap,
    require_alike_files,
    require_alike_times,
)
from casecast.logs.rows.milestones import unpivot_milestones
from casecast.logs.rows.ordering import find_order, find_sorting
from casecast.logs.schema import ACTIVITY, CASE, IN_PROGRESS, OFFSET, STANDARD, TIME
from casecast.logs.table import NoEventsError, Table
from casecast.logs.times.event_times import read_event_times
from casecast.messages import counted, quoted
from casecast.settings import Reader, Reading

_NO_SETTINGS = Reading()


def read_log(
    source: Any,
    reading: Reading = _NO_SETTINGS,
    *,
    reader: Reader = "builtin",
    layout: Layout | None = None,
) -> EventLog:
    """Read a file, a list of files that make one log, or a pandas or polars frame.

    `layout` is how an earlier export of the same log was read. It settles what neither `reading`
    nor the file does, and with it an export may be without rows.
    """
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise CasecastError("Cannot read the log: the list of files is empty.")
    tables, notes = [], []
    for each in sources:
        try:
            tables.append((_name(each), _read_table(each, reading, reader, layout)))
        except CasecastError as error:
            may_be_empty = layout or tables or each is not sources[-1]
            if not (may_be_empty and _is_empty_export(error, reading, layout)):
                raise CasecastError(f"Cannot read {_name(each)}. {error}") from None
            notes.append(f"There are no events in {_name(each)}.")
    if layout and not tables:
        return EventLog(pl.DataFrame(schema=layout.schema_of_events), layout, notes)
    try:
        # Letting go of the first tables lets typing free each column.
        table = as_one_table(tables) if tables[1:] else tables[0][1]
        tables.clear()
        return _interpret(replace(table, notes=notes + table.notes), reading, layout)
    except CasecastError as error:
        raise CasecastError(f"Cannot read {', '.join(map(_name, sources))}. {error}") from None


def _name(source: Any) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "the log"


def _read_table(source: Any, reading: Reading, reader: Reader, layout: Layout | None) -> Table:
    is_file = isinstance(source, str | os.PathLike)
    table = read_file(Path(source), reading, reader, layout) if is_file else from_frame(source)
    return table.with_safe_names()


def _is_empty_export(error: CasecastError, reading: Reading, layout: Layout | None) -> bool:
    """A failed export may leave one line too, such as "Session expired", but not a log's header."""
    if not isinstance(error, NoEventsError):
        return False
    return not error.header or header_score(error.header, reading, layout) > 0


def _interpret(table: Table, reading: Reading, layout: Layout | None) -> EventLog:
    table = unpivot_milestones(table, reading, layout)
    roles = find_roles(table.frame.columns, reading, layout)
    require_alike_files(table, [*roles.case, *roles.activity[:1]])
    cases = read_cases(table, roles.case)
    activities, notes = read_activities(table, roles.activity)
    sanity_checks.refuse_id_as_activity(activities, cases, roles.activity)
    times = read_event_times(table, cases, roles.time, reading, layout)
    require_alike_times(table, times)
    keep, same_event, of_overlap = find_overlap(table, cases, activities, times)
    notes += times.notes + of_overlap
    if table.milestones:
        keep &= times.instants.is_not_null()
        notes += _check_milestones(cases, keep, table.milestones)
    sorting = find_sorting(table, reading, layout)
    order = find_order(table, cases, times.instants, keep, same_event, sorting)
    # An earlier export, a setting or a standard name leaves nothing to doubt.
    if not layout:
        notes += sanity_checks.note_event_id_as_case(cases, roles.case)
        if not reading.activity:
            notes += sanity_checks.note_classifier(table, roles.activity)
        if not reading.activity and roles.activity != [ACTIVITY]:
            sanity_checks.refuse_lifecycle_as_activity(table, activities, roles.activity[0])
        if not reading.time and times.columns not in ([], [TIME]):
            sanity_checks.refuse_date_of_case(table, cases, times, order)

    if times.in_progress is not None:
        marks = times.in_progress.set(~times.in_progress, None).alias(IN_PROGRESS)
        table = replace(table, frame=table.frame.with_columns(marks))
    names = name_attributes(_other_columns(table, roles, [*times.columns, sorting]), layout)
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
        start=times.start_columns or None,
        sorting=sorting,
        milestones=table.milestones,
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


def _check_milestones(cases: pl.Series, reached: pl.Series, milestones: list[str]) -> list[str]:
    if not reached.any():
        raise CasecastError(f"It holds no events: no row has a date in {quoted(milestones)}.")
    without = cases.n_unique() - cases.filter(reached).n_unique()
    return [f"Skipped {counted(without, 'case')} without any milestone."] if without else []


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


def _other_columns(table: Table, roles: Roles, used: list[str | None]) -> list[str]:
    taken = {*roles.case, *roles.time, *used}
    taken |= set(STANDARD if OFFSET in table.frame else ())
    # The parts of a joined activity stay attributes, as lifecycle:transition does in the paper.
    taken |= {name for name in roles.activity if name in STANDARD or len(roles.activity) == 1}
    # pm4py marks the columns that it adds for its own use with @@.
    return [name for name in table.frame.columns if name not in taken and name[:2] != "@@"]
