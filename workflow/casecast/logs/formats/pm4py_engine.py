"""Reading and writing XES with pm4py, which comes with the extra `reference`."""

import contextlib
import io
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from typing import Any, BinaryIO
from unittest import mock

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.logs.formats.traces import Record, flatten, to_frame
from casecast.logs.schema import CASE, OFFSET, TIME

_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
_EXTENSIONS = {
    "concept": "Concept",
    "time": "Time",
    "lifecycle": "Lifecycle",
    "org": "Organizational",
    "cost": "Cost",
    "identity": "Identity",
}


def parse(stream: BinaryIO) -> pl.DataFrame:
    """The events as pm4py's importer finds them, with the attributes of their traces."""
    with _importing():
        from lxml import etree
        from pm4py.objects.log.importer.xes.variants import iterparse
        from pm4py.util.dt_parsing import parser as dates

    # The parser is made here because pm4py's own overrules the encoding that a file declares.
    elements = etree.iterparse(stream, events=["start", "end"], resolve_entities=False)
    # Dates stay text, because pm4py would drop their offsets, and bad dates altogether.
    as_text = {dates.DEFAULT_VARIANT: SimpleNamespace(apply=lambda text: text)}
    try:
        with mock.patch.dict(dates.VERSIONS, as_text):
            log = iterparse.import_from_context(elements, 0, {"show_progress_bar": False})
    except (SyntaxError, TypeError) as error:
        raise CasecastError(f"pm4py refuses it ({error}). Try `reader: builtin`.") from None
    traces = to_frame([_record(trace.attributes) for trace in log])
    events = to_frame([_record(event) for trace in log for event in trace])
    owners = np.repeat(np.arange(len(log)), [len(trace) for trace in log])
    return flatten(traces, events, owners)[0]


def serialise(events: pl.DataFrame) -> bytes:
    with _importing():
        from pm4py.objects.log.exporter.xes import exporter
        from pm4py.objects.log.obj import Event, EventLog, Trace

    of_trace = [name for name in events.columns if name.startswith("case:")]
    of_event = [name for name in events.columns if name not in (*of_trace, OFFSET)]
    events = events.with_columns(pl.col(pl.String).str.replace_all(_NOT_IN_XML, "\ufffd"))
    traces: dict[str, Any] = {}
    for row in events.iter_rows(named=True):
        if row[CASE] not in traces:
            attributes = {n.removeprefix("case:"): row[n] for n in of_trace if row[n] is not None}
            traces[row[CASE]] = Trace(attributes=attributes)
        if isinstance(row.get(TIME), datetime) and row.get(OFFSET):
            row[TIME] = row[TIME].astimezone(timezone(timedelta(seconds=row[OFFSET])))
        traces[row[CASE]].append(Event({n: row[n] for n in of_event if row[n] is not None}))
    used = {name.removeprefix("case:").partition(":")[0] for name in events.columns if ":" in name}
    extensions = {
        name: {"prefix": prefix, "uri": f"http://www.xes-standard.org/{prefix}.xesext"}
        for prefix, name in _EXTENSIONS.items()
        if prefix in used
    }
    log = EventLog(traces.values(), extensions=extensions)
    return exporter.serialize(log, parameters={"show_progress_bar": False})


def _record(attributes: Mapping[str, Any]) -> Record:
    """An attribute with children is a dict to pm4py, and a list is one whose value is None."""
    values = {k: v["value"] if isinstance(v, dict) else v for k, v in attributes.items()}
    return {key: str(value) for key, value in values.items() if None not in (key, value)}


@contextlib.contextmanager
def _importing() -> Iterator[None]:
    """Import from pm4py, without its banner."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            yield
    except ImportError:
        raise CasecastError(
            "Writing XES and `reader: pm4py` need pm4py, which is under the AGPL. "
            "Install casecast with its extra `reference`."
        ) from None
