"""A strict streaming reader of XES. Globals are not applied: their values are placeholders."""

import re
from array import array
from typing import BinaryIO
from xml.parsers import expat

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.logs.formats.batches import TextBatches
from casecast.logs.formats.traces import OBJECT_CENTRIC, Record, flatten, to_frame
from casecast.logs.schema import TIME
from casecast.logs.table import NoEventsError, Table
from casecast.messages import counted, quoted

CHUNK_BYTES = 2**20
BATCH_EVENTS = 5_000
_LOG, _TRACE, _EVENT, _EVENT_ATTRIBUTE = 1, 2, 3, 4
"""The depth of each element."""
_OCEL_TAGS = ("events", "objects", "object-types", "event-types")
_BOOLEANS = {"1": "true", "0": "false"}


def read_xes(stream: BinaryIO) -> Table:
    reader = _Reader()
    try:
        reader.parse(stream)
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
    return reader.table()


class _Reader:
    """Gathers the attributes of traces and events, and what was skipped."""

    def __init__(self) -> None:
        self.open_tags: list[str] = []
        self.trace: Record | None = None
        self.event: Record | None = None
        self.traces: list[Record] = []
        self.events: list[Record] = []
        self.batches = TextBatches()
        self.trace_of_event, self.lines = array("I"), array("Q")
        self.stray_events = 0
        self.collections: set[str] = set()
        self.classifiers: list[list[str]] = []

        self.expat = expat.ParserCreate()
        self.expat.StartElementHandler = self.start
        # Only the number of open tags is used, so a built-in will do, and saves a Python call.
        self.expat.EndElementHandler = self.open_tags.remove
        self.expat.StartDoctypeDeclHandler = self.refuse_definitions

    def parse(self, stream: BinaryIO) -> None:
        size = 0
        while chunk := stream.read(CHUNK_BYTES):
            self.expat.Parse(chunk)
            size += len(chunk)
            if size - self.expat.CurrentByteIndex > limits.RECORD_LENGTH:
                raise self.fault(f"a tag is longer than {limits.RECORD_LENGTH:,} bytes, the limit")
        try:
            self.expat.Parse(b"", True)
        except expat.ExpatError as error:
            raise CasecastError(
                f"The file ends early, at line {error.lineno}. Download or export it again."
            ) from None

    def start(self, tag: str, fields: dict[str, str]) -> None:
        self.open_tags.append(tag)
        # Nine elements in ten are attributes of events, so they take the shortest way.
        if len(self.open_tags) == _EVENT_ATTRIBUTE and self.event is not None and "value" in fields:
            key = fields.get("key", "")
            self.event[key] = fields["value"]
            if key == TIME:
                # A faulty time is the usual reason to look up an event, so that gives its line.
                self.lines[-1] = self.expat.CurrentLineNumber
            elif tag != "string":
                self.event[key] = _respell_typed(tag, fields["value"])
        else:
            self.start_other(tag, fields)

    def start_other(self, tag: str, fields: dict[str, str]) -> None:
        name, depth = tag.rpartition(":")[2], len(self.open_tags)
        if depth <= _EVENT:
            self.event = None
        if name == "event" and depth == _EVENT and self.trace is not None:
            self.start_event()
        elif depth > limits.NESTING:
            raise self.fault(f"elements are nested more than {limits.NESTING} deep, the limit")
        elif depth == _LOG:
            if name != "log":
                raise self.fault(f"the XML starts with {quoted([name])}, where XES has 'log'")
        elif depth == _TRACE:
            self.trace = {} if name == "trace" else None
            self.traces += [] if self.trace is None else [self.trace]
            self.stray_events += name == "event"
            if name in _OCEL_TAGS:
                raise CasecastError(OBJECT_CENTRIC)
            if name == "classifier" and fields.get("scope") != "trace":
                keys = re.findall(r"'([^']+)'|(\S+)", fields.get("keys", ""))
                self.classifiers += [["".join(key) for key in keys]] if keys else []
        elif name in ("log", "trace", "event"):
            raise self.fault(f"a {quoted([name])} element is out of place")
        elif self.trace is not None and "key" in fields:
            if depth == _EVENT and "value" in fields:
                self.trace[fields["key"]] = _respell_typed(tag, fields["value"])
            elif name in ("list", "container"):
                self.collections.add(fields["key"])

    def start_event(self) -> None:
        if len(self.events) == BATCH_EVENTS:
            self.batches.add(to_frame(self.events))
            self.events = []
        self.event = {}
        self.events.append(self.event)
        self.trace_of_event.append(len(self.traces) - 1)
        self.lines.append(self.expat.CurrentLineNumber)

    def refuse_definitions(
        self, name: str, system: str | None, public: str | None, has_definitions: int
    ) -> None:
        # Entities can be declared nowhere else, so none is ever expanded or fetched.
        if system is not None or has_definitions:
            raise self.fault("there is a DOCTYPE, which may define entities and is not read")

    def fault(self, cause: str) -> CasecastError:
        line = self.expat.CurrentLineNumber
        return CasecastError(f"At line {line} {cause}. Export the log again as XES or CSV.")

    def table(self) -> Table:
        if not self.lines and self.stray_events:
            raise CasecastError("It holds no events in any trace, so none has a case.")
        if not self.lines:
            raise NoEventsError(f"it has {counted(len(self.traces), 'trace')} and none in them")
        self.batches.add(to_frame(self.events))
        owners = np.asarray(self.trace_of_event)
        frame, notes = flatten(to_frame(self.traces), self.batches.joined(), owners)
        if self.stray_events:
            notes.append(f"Skipped {counted(self.stray_events, 'event')} outside any trace.")
        if self.collections:
            notes.append(f"Skipped the lists and containers {quoted(sorted(self.collections))}.")
        places = pl.Series(np.asarray(self.lines))
        return Table(frame, places, "line", notes, omits_empty=True, classifiers=self.classifiers)


def _respell_typed(tag: str, value: str) -> str:
    """Respell what only its declared type shows to be a flag or a number, such as 1 and 1e5."""
    if tag.endswith("boolean"):
        return _BOOLEANS.get(value.strip(), value)
    if tag.endswith("float") and ("e" in value or "E" in value or value.endswith(".")):
        try:
            return f"{float(value):.17g}"
        except ValueError:
            pass
    return value
