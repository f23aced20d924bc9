"""Reading and writing XES with pm4py, which comes with the extra `reference`."""

import contextlib
import io
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.schema import CASE, OFFSET, TIME

_QUIET = {"show_progress_bar": False}
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def export(events: pl.DataFrame, path: Path) -> None:
    with _pm4py():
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
    exporter.apply(EventLog(traces.values()), str(path), parameters=dict(_QUIET))


@contextlib.contextmanager
def _pm4py() -> Iterator[None]:
    """Import from pm4py, without its banner."""
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            yield
    except ImportError:
        raise CasecastError(
            "Writing XES and `reader: pm4py` need pm4py, which is under the AGPL. "
            "Install casecast with its extra `reference`."
        ) from None
