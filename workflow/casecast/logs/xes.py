"""A strict streaming reader of XES."""

from array import array
from typing import BinaryIO
from xml.parsers import expat

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.logs.batches import Batches
from casecast.logs.schema import TIME
from casecast.logs.table import Table, counted, quoted
from casecast.logs.traces import Record, flatten, to_frame

_CHUNK_BYTES = 2**20
_BATCH_EVENTS = 10_000
_LOG, _TRACE, _EVENT, _EVENT_ATTRIBUTE = 1, 2, 3, 4
"""The depth of each element."""


def read_xes(stream: BinaryIO) -> Table:
    parser = _Parser()
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        parser.feed(chunk)
        size += len(chunk)
        if size - parser.expat.CurrentByteIndex > limits.RECORD_LENGTH:
            raise parser.fault(f"a tag is longer than {limits.RECORD_LENGTH:,} bytes, the limit")
    return parser.finish()


class _Parser:
    """Collects traces and events. Globals are not applied: their values are placeholders."""

    def __init__(self) -> None:
        self.open_tags: list[str] = []
        self.trace: Record | None = None
        self.event: Record | None = None
        self.traces: list[Record] = []
        self.events: list[Record] = []
        self.batches = Batches()
        self.trace_of_event = array("I")
        self.lines = array("Q")
        self.stray_events = 0
        self.collections: set[str] = set()

        self.expat = expat.ParserCreate()
        self.expat.StartElementHandler = self.start
        # Only the number of open tags is used, so a built-in will do, and saves a Python call.
        self.expat.EndElementHandler = self.open_tags.remove
        self.expat.StartDoctypeDeclHandler = self.refuse_definitions

    def feed(self, chunk: bytes) -> None:
        try:
            self.expat.Parse(chunk)
        except expat.ExpatError as error:
            raise CasecastError(
                f"The XML is broken at line {error.lineno}, column {error.offset + 1}: "
                f"{expat.ErrorString(error.code)}. Check that the file is in the encoding that "
                "its first line declares, or export it again."
            ) from None
        except CasecastError:
            raise
        except (LookupError, ValueError) as error:
            raise CasecastError(
                f"Its declared encoding cannot be read ({error}). Export it as UTF-8."
            ) from None

    def finish(self) -> Table:
        try:
            self.expat.Parse(b"", True)
        except expat.ExpatError as error:
            raise CasecastError(
                f"The file ends early, at line {error.lineno}, after "
                f"{counted(len(self.lines), 'event')}. Download or export it again."
            ) from None
        if not self.lines:
            raise CasecastError(
                f"It holds no events: it has {counted(len(self.traces), 'trace')} and none in "
                "them. Check the filter of the export."
            )
        self.store_events()
        frame, notes = flatten(to_frame(self.traces), self.batches.joined(), self.trace_of_event)
        if self.stray_events:
            notes.append(f"Skipped {counted(self.stray_events, 'event')} outside any trace.")
        if self.collections:
            notes.append(f"Skipped the lists and containers {quoted(sorted(self.collections))}.")
        return Table(frame, pl.Series(self.lines, dtype=pl.UInt64), "line", notes, omits_empty=True)

    def start(self, tag: str, fields: dict[str, str]) -> None:
        self.open_tags.append(tag)
        # Nine elements in ten are attributes of events, so they take the shortest way.
        if len(self.open_tags) == _EVENT_ATTRIBUTE and self.event is not None:
            try:
                key = fields["key"]
                self.event[key] = fields["value"]
            except KeyError:
                self.start_other(tag, fields)
            else:
                if key == TIME:
                    self.lines[-1] = self.expat.CurrentLineNumber
        elif tag == "event" and len(self.open_tags) == _EVENT and self.trace is not None:
            self.start_event()
        else:
            self.start_other(tag, fields)

    def start_event(self) -> None:
        if len(self.events) == _BATCH_EVENTS:
            self.store_events()
        self.event = {}
        self.events.append(self.event)
        self.trace_of_event.append(len(self.traces) - 1)
        self.lines.append(self.expat.CurrentLineNumber)

    def start_other(self, tag: str, fields: dict[str, str]) -> None:
        name, depth = tag.rpartition(":")[2], len(self.open_tags)
        if depth > limits.NESTING:
            raise self.fault(f"elements are nested more than {limits.NESTING} deep, the limit")
        if depth <= _EVENT:
            self.event = None
        if depth == _LOG:
            if name != "log":
                raise self.fault(f"the XML starts with {quoted([name])}, where XES has 'log'")
        elif depth == _TRACE:
            self.trace = {} if name == "trace" else None
            if self.trace is not None:
                self.traces.append(self.trace)
            self.stray_events += name == "event"
        elif name == "event" and depth == _EVENT and self.trace is not None:
            self.start_event()
        elif name in ("log", "trace", "event"):
            raise self.fault(f"a {quoted([name])} element is out of place")
        elif depth == _EVENT and self.trace is not None and {"key", "value"} <= fields.keys():
            self.trace[fields["key"]] = fields["value"]
        elif name in ("list", "container") and self.trace is not None and "key" in fields:
            self.collections.add(fields["key"])

    def store_events(self) -> None:
        self.batches.add(to_frame(self.events))
        self.events = []

    def refuse_definitions(
        self, name: str, system: str | None, public: str | None, has_definitions: int
    ) -> None:
        # Entities can be declared nowhere else, so none is ever expanded or fetched.
        if system or public or has_definitions:
            raise self.fault("there is a DOCTYPE, which may define entities and is not read")

    def fault(self, cause: str) -> CasecastError:
        return CasecastError(
            f"At line {self.expat.CurrentLineNumber} {cause}. Export the log again as XES or CSV."
        )
