"""A strict streaming reader of XES. Globals are not applied: their values are placeholders."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.logs.formats.batches import Batches
from casecast.logs.formats.traces import flatten
from casecast.logs.formats.xml_elements import read_elements
from casecast.logs.formats.xml_text import fault
from casecast.logs.schema import TIME
from casecast.logs.table import Table, check_shape
from casecast.messages import counted, quoted

_LOG, _TRACE, _EVENT = 1, 2, 3
"""The depth of each element."""


def read_xes(stream: BinaryIO) -> Table:
    log = _Log()
    for elements in _whole_traces(read_elements(stream)):
        log.add(elements)
    return log.table()


def _whole_traces(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Regroup the elements so that no trace is split between batches."""
    held: list[pl.DataFrame] = []
    for elements in batches:
        if len(starts := np.flatnonzero(elements["depth"].to_numpy() == _TRACE)):
            yield pl.concat([*held, elements[: starts[-1]]], rechunk=True)
            held, elements = [], elements[starts[-1] :]
        held.append(elements)
    yield pl.concat(held, rechunk=True)


class _Log:
    """Gathers the attributes of traces and events, and what was skipped."""

    def __init__(self) -> None:
        self.traces, self.events = Batches(), Batches()
        self.trace_of_event: list[np.ndarray] = []
        self.lines: list[np.ndarray] = []
        self.stray_events = 0
        self.collections: set[str] = set()

    def add(self, elements: pl.DataFrame) -> None:
        depth, line = elements["depth"].to_numpy(), elements["line"].to_numpy()
        name, key = elements["name"], elements["key"]
        is_trace = (depth == _TRACE) & (name == "trace").to_numpy()
        in_trace = _inherited(is_trace, depth <= _TRACE)
        is_event = (depth == _EVENT) & (name == "event").to_numpy() & in_trace
        in_event = _inherited(is_event, depth <= _EVENT)
        is_attribute = (key.is_not_null() & elements["value"].is_not_null()).to_numpy()
        of_trace = is_attribute & (depth == _TRACE + 1) & in_trace & ~is_event
        of_event = is_attribute & (depth == _EVENT + 1) & in_event
        others = np.flatnonzero(~(is_trace | is_event | of_trace | of_event))
        self.skip(elements[others].with_columns(in_trace=in_trace[others]))

        trace, event = np.cumsum(is_trace) - 1, np.cumsum(is_event) - 1
        # A faulty time is the usual reason to look up an event, so that gives its line.
        lines, timed = line[is_event], of_event & key.eq_missing(TIME).to_numpy()
        lines[event[timed]] = line[timed]
        self.lines.append(lines)
        self.trace_of_event.append(self.traces.height + trace[is_event])
        self.traces.add(_pivot(elements, of_trace, trace))
        self.events.add(_pivot(elements, of_event, event))

    def skip(self, elements: pl.DataFrame) -> None:
        """Refuse or note what is neither a trace, an event nor an attribute of one."""
        notable = pl.col("name").is_in(["log", "trace", "event", "list", "container"])
        elements = elements.filter(notable | (pl.col("depth") == _LOG))
        for name, key, _, depth, line, in_trace in elements.iter_rows():
            if depth == _LOG and name != "log":
                raise fault(line, f"the XML starts with {quoted([name])}, where XES has 'log'")
            if depth <= _TRACE:
                self.stray_events += name == "event"
            elif name in ("log", "trace", "event"):
                raise fault(line, f"a {quoted([name])} element is out of place")
            elif in_trace and key is not None:
                self.collections.add(key)

    def table(self) -> Table:
        if not self.events.height:
            raise CasecastError(
                f"It holds no events: it has {counted(self.traces.height, 'trace')} and none in "
                "them. Check the filter of the export."
            )
        owners = np.concatenate(self.trace_of_event)
        frame, notes = flatten(self.traces.joined(), self.events.joined(), owners)
        if self.stray_events:
            notes.append(f"Skipped {counted(self.stray_events, 'event')} outside any trace.")
        if self.collections:
            notes.append(f"Skipped the lists and containers {quoted(sorted(self.collections))}.")
        return Table(frame, pl.Series(np.concatenate(self.lines)), "line", notes, omits_empty=True)


def _inherited(marked: np.ndarray, is_parent: np.ndarray) -> np.ndarray:
    """For each element, whether the last parent up to it is marked."""
    parents = np.flatnonzero(is_parent)
    return np.repeat(marked[parents], np.diff(parents, append=len(marked)))


def _pivot(elements: pl.DataFrame, chosen: np.ndarray, owner: np.ndarray) -> pl.DataFrame:
    """The chosen attributes, as a row for each owner. Of a repeated key, the last counts."""
    rows, height = np.flatnonzero(chosen), int(owner.max(initial=-1)) + 1
    keys = elements["key"][rows]
    distinct, codes = keys.unique().sort(), keys.to_physical().to_numpy()
    check_shape(len(distinct), height)
    values = elements["value"][rows].extend_constant(None, 1).rechunk()
    columns = {}
    for key, code in zip(distinct, distinct.to_physical(), strict=True):
        given, source = np.flatnonzero(codes == code), np.full(height, len(rows), np.uint32)
        source[owner[rows[given]]] = given
        columns[key] = values[source]
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)
