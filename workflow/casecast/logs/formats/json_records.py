"""Reading JSON and JSON Lines: a record for each event."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.logs.columns import header_score, setting
from casecast.logs.formats.batches import TextBatches
from casecast.logs.formats.traces import OBJECT_CENTRIC, Record, to_frame
from casecast.logs.formats.unpack import check_size
from casecast.logs.table import NoEventsError, Table
from casecast.messages import quoted
from casecast.settings import Reading

_BATCH_EVENTS = 5_000
_EXAMPLE = 'Save a record for each event, such as {"case": "1", "activity": "Open"}.'
_SPACE = re.compile(r"[\s\ufeff]*")
_WRAPPERS = {"result", "results", "value", "data", "items", "events", "records", "rows"}
_USUAL = Reading()
_OCEL_KEYS = {"ocel:events", "objectTypes"}
# Numbers stay as they are written, and are typed like those of any other format.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)


def read_json_records(stream: BinaryIO, encoding: str | None) -> Table:
    content = bytearray()
    while chunk := stream.read(2**24):
        content += chunk
        check_size(len(content), len(content), limits.WHOLE_BYTES)
    batches, lists = TextBatches(), set[str]()
    try:
        records = (_flat(event, lists) for event in _events(content.decode(encoding or "utf-8")))
        while batch := list(islice(records, _BATCH_EVENTS)):
            batches.add(to_frame(batch))
    except json.JSONDecodeError as error:
        raise CasecastError(
            f"The JSON is broken or ends early at line {error.lineno}, column {error.colno}: "
            f"{error.msg}. Download or export it again."
        ) from None
    except UnicodeError, LookupError:
        raise CasecastError(
            f"It is not {encoding or 'utf-8'} text. Set {setting('encoding')}, such as utf-16."
        ) from None
    except RecursionError:
        raise CasecastError("The JSON is nested too deeply to be an event log.") from None
    if not batches.height:
        raise NoEventsError("the JSON has no records")
    if not (frame := batches.joined()).width:
        raise CasecastError(f"The JSON holds only the lists {quoted(sorted(lists))}. {_EXAMPLE}")
    notes = [f"Skipped the lists {quoted(sorted(lists))}."] if lists else []
    places = pl.int_range(1, batches.height + 1, eager=True)
    return Table(frame, places, "event", notes, omits_empty=True)


def _events(text: str) -> Iterator[dict[str, Any]]:
    """The text is records, lists of records, or one object that wraps such a list."""
    position = start = _skip_space(text, 0)
    while position < len(text):
        value, end = _DECODER.raw_decode(text, position)
        alone, position = position == start, _skip_space(text, end)
        if isinstance(value, dict) and alone and position == len(text):
            value = _unwrapped(value)
        for event in value if isinstance(value, list) else [value]:
            if not isinstance(event, dict):
                raise CasecastError(
                    f"The JSON holds {quoted([event])} where an event should be. {_EXAMPLE}"
                )
            yield event


def _skip_space(text: str, position: int) -> int:
    return position + len(_SPACE.match(text, position)[0])  # type: ignore[index]


def _unwrapped(document: dict[str, Any]) -> Any:
    """Web services answer with {"result": [...]}."""
    if _OCEL_KEYS & document.keys():
        raise CasecastError(OBJECT_CENTRIC)
    lists = {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value)
    }
    usual = [
        key
        for key in document
        if key.lower() in _WRAPPERS and isinstance(document[key], list | dict)
    ]
    if len(usual) == 1 and not document.get("errors"):
        inner = document[usual[0]]
        # An order's "items" may be an empty list too, but that record has other values of its own.
        if isinstance(inner, dict) and (found := _unwrapped(inner)) is not inner:
            return found
        if usual[0] in lists or (inner == [] and not header_score([*document], _USUAL, None)):
            return inner
    if len(lists) > 1:
        raise CasecastError(
            f"The JSON has several lists of records, {quoted(lists)}. Save the events as one list."
        )
    return next(iter(lists.values()), document)


def _flat(event: dict[str, Any], lists: set[str], prefix: str = "") -> Record:
    """A nested value gets a name such as "agent.team"."""
    record: Record = {}
    for key, value in event.items():
        if isinstance(value, dict):
            record |= _flat(value, lists, f"{prefix}{key}.")
        elif isinstance(value, list):
            lists.add(prefix + key)
        else:
            record[prefix + key] = str(value).lower() if isinstance(value, bool) else value
    return record
