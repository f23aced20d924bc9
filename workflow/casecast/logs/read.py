"""From a file or a frame to the event table."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import doubts
from casecast.logs.attributes import check_lengths, name_attributes, type_attributes
from casecast.logs.columns import Roles, find_roles, setting, usually_named
from casecast.logs.event_log import EventLog, Layout
from casecast.logs.event_times import read_event_times
from casecast.logs.formats import read_file
from casecast.logs.frames import from_frame
from casecast.logs.ordering import find_order
from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, STANDARD, TIME
from casecast.logs.stray_times import check_latest_times
from casecast.logs.table import Table, quoted
from casecast.logs.values import as_text
from casecast.settings import Reader, Reading

_NO_SETTINGS = Reading()
_END_AS_ACTIVITY = f"{END} (activity)"
_ROUNDED_ID = r"^\d([.,]\d+)?E\+\d\d$"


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
    if layout and _is_one_clean_case(source, reading, layout):
        return EventLog(source, layout)
    is_file = isinstance(source, str | os.PathLike)
    try:
        table = read_file(Path(source), reading, reader, layout) if is_file else from_frame(source)
        table = table.with_safe_names()
        return _interpret(table, reading, layout)
    except CasecastError as error:
        raise CasecastError(f"Cannot read {source if is_file else 'the log'}. {error}") from None


def _is_one_clean_case(source: Any, reading: Reading, layout: Layout) -> bool:
    """Whether this is a case from an event table, so that a forecast need not wait for reading."""
    if not isinstance(source, pl.DataFrame) or source.schema != layout.schema_of_events:
        return False
    if reading.case or reading.activity or reading.time or reading.timezone:
        return False
    if any(source[name].has_nulls() for name in STANDARD):
        return False
    activities = source[ACTIVITY].to_list()
    joined = len(layout.activity) == 1 or all("+" in activity for activity in activities)
    in_order = source[CASE].n_unique() == 1 and source[TIME].is_sorted()
    return in_order and joined and END not in activities


def _interpret(table: Table, reading: Reading, layout: Layout | None) -> EventLog:
    roles = find_roles(table.frame.columns, reading, layout)
    cases = _cases(table, roles.case)
    activities, notes = _activities(table, roles.activity)
    doubts.refuse_id_as_activity(activities, cases, roles.activity)
    if not layout:
        notes += doubts.note_event_id_as_case(cases, roles.case)
    times = read_event_times(table, roles.time, reading, layout)
    notes += times.notes + check_latest_times(table, cases, times)
    # A standard name, a setting or an earlier export leaves nothing to doubt.
    if not (reading.activity or layout or roles.activity == [ACTIVITY]):
        rivals = usually_named("activity", table.frame.drop(roles.activity).columns)
        doubts.refuse_lifecycle_as_activity(activities, roles.activity[0], rivals)
    if times.columns and not (reading.time or layout or times.columns == [TIME]):
        doubts.refuse_date_of_case(table, cases, times.instants, times.columns)
    order = find_order(cases, times.instants)

    standard = pl.DataFrame(
        {CASE: cases, ACTIVITY: activities, TIME: times.instants, OFFSET: times.offsets}
    )
    events = standard if order.rows is None else standard[order.rows]
    if order.timed_by is not None:
        events = events.with_columns(standard[c].gather(order.timed_by) for c in (TIME, OFFSET))

    names = name_attributes(_other_columns(table, roles, times.columns), layout)
    typed = type_attributes(table, names, order.rows, times, reading.decimal, layout)

    events, kinds = events.hstack(typed.columns), typed.kinds
    if layout and table.omits_empty and (absent := sorted(layout.kinds.keys() - kinds.keys())):
        notes.append(f"No event has {quoted(absent)}, which the model knows: taken as missing.")
        types = layout.schema_of_events
        kinds = dict(sorted((layout.kinds | kinds).items()))
        events = events.with_columns(pl.lit(None, types[name]).alias(name) for name in absent)
        events = events[[*STANDARD, *kinds]]

    resolved = Layout(
        case=roles.case,
        activity=roles.activity,
        time=times.columns,
        time_format=times.time_format,
        date_format=times.date_format,
        timezone=times.timezone,
        encoding=reading.encoding or (layout.encoding if layout else None),
        decimal=typed.decimal,
        kinds=kinds,
    )
    notes = [*table.notes, *notes, *order.notes, *typed.notes]
    return EventLog(events, resolved, notes)


def _other_columns(table: Table, roles: Roles, time_columns: list[str]) -> list[str]:
    taken = {roles.case, *roles.time, *time_columns, *(STANDARD if OFFSET in table.frame else ())}
    # The parts of a joined activity stay attributes, as lifecycle:transition does in the paper.
    taken |= {name for name in roles.activity if name in STANDARD or len(roles.activity) == 1}
    # pm4py marks the columns that it adds for its own use with @@.
    return [name for name in table.frame.columns if name not in taken and name[:2] != "@@"]


def _required(table: Table, text: pl.Series, what: str, key: str) -> pl.Series:
    if text.has_nulls():
        others = text.null_count() - 1
        raise CasecastError(
            f"There is no {what} in {quoted([text.name])} at {table.place(text.is_null())}"
            f"{f', nor at {others:,} more' if others else ''}. Fill it in or remove the "
            f"{'event' if table.unit == 'event' else 'row'}, or name another column with "
            f"{setting(key)}."
        )
    return text


def _text(table: Table, name: str) -> pl.Series:
    text = as_text(table.frame[name])
    check_lengths(table, text)
    return text


def _cases(table: Table, name: str) -> pl.Series:
    cases = _required(table, _text(table, name), "case id", "case")
    if (rounded := cases.str.contains(_ROUNDED_ID)).any():
        raise CasecastError(
            f"The case id {quoted(cases.filter(rounded)[:1])} at {table.place(rounded)} was "
            "rounded by a spreadsheet, which merges cases. Export the ids again as text."
        )
    return cases


def _activities(table: Table, names: list[str]) -> tuple[pl.Series, list[str]]:
    first, *rest = (_text(table, name) for name in names)
    activities = _required(table, first, "activity", "activity")
    if rest:
        ending = "+" + pl.select(pl.concat_str(rest, separator="+", ignore_nulls=True)).to_series()
        ending = ending.set(ending == "+", "")
        # An event table that was read before has them joined already.
        if not (OFFSET in table.frame and activities.str.ends_with(pl.lit(ending)).all()):
            activities += ending
    notes = []
    distinct = activities.unique().sort()
    if len(alike := distinct.filter(distinct.str.to_lowercase().is_duplicated())):
        notes.append(f"Kept apart activities that differ only in letter case: {quoted(alike, 6)}.")
    if END in distinct:
        activities = activities.replace(END, _END_AS_ACTIVITY)
        notes.append(f"Renamed the activity {END} to '{_END_AS_ACTIVITY}': {END} marks an end.")
    return activities, notes
