"""Flattening XES traces and their events into one table, whichever engine parsed them."""

import numpy as np
import polars as pl

from casecast.logs.schema import CASE
from casecast.logs.table import check_shape, distinct_names
from casecast.messages import counted

Record = dict[str, str]
"""The attributes of a trace or an event."""
OBJECT_CENTRIC = (
    "This is an object-centric event log (OCEL), and casecast needs one case for each event. "
    "Flatten it to one type of object, as pm4py.ocel_flattening does, and save that as CSV or XES."
)


def to_frame(records: list[Record]) -> pl.DataFrame:
    """A column for each key. An attribute without a key is skipped."""
    keys = sorted(set().union(*records) - {""})
    check_shape(len(keys), len(records))
    if not keys:
        return pl.DataFrame(height=len(records))
    return pl.from_dicts(records, dict.fromkeys(keys, pl.String))


def flatten(
    traces: pl.DataFrame, events: pl.DataFrame, trace_of_event: np.ndarray
) -> tuple[pl.DataFrame, list[str]]:
    """Give each event the attributes of its trace. Returns the events and notes for the user."""
    traces = traces.rename({key: f"case:{key}" for key in traces.columns})
    owner = pl.Series(trace_of_event, dtype=pl.UInt32)
    check_shape(traces.width + events.width, len(owner))
    notes = []
    if empty := traces.height - owner.n_unique():
        notes.append(f"Skipped {counted(empty, 'trace')} without events.")

    given = traces[CASE].to_list() if CASE in traces else [None] * traces.height
    names = [(name or "").strip() for name in given]
    if unnamed := names.count(""):
        notes.append(f"Named {counted(unnamed, 'unnamed trace')} by position, as in 'trace 1'.")
    names = [name or f"trace {number}" for number, name in enumerate(names, 1)]
    if repeats := len(names) - len(set(names)):
        notes.append(
            f"Kept {counted(repeats, 'trace')} with the name of an earlier one as separate "
            "cases, numbered as in 'name (2)'."
        )

    # Categories take a quarter of the room of text, which counts once it is on every event.
    cases = traces.with_columns(pl.Series(CASE, distinct_names(names), pl.String))
    cases = cases.cast(pl.Categorical)[owner]
    own = [column for column in events if column.name not in cases]
    return cases.hstack(own), notes
