"""Reading JSON and JSON Lines: a record for each event."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.logs.columns import setting
from casecast.logs.formats.batches import TextBatches
from casecast.logs.formats.traces import OBJECT_CENTRIC, Record, to_frame
from casecast.logs.formats.unpack import check_size
from casecast.logs.table import NoEventsError, Table
from casecast.messages import quoted

_BATCH_EVENTS = 5_000
_SPACE = re.compile(r"[\s\ufeff]*")
_OF_OCEL = {"ocel:events", "objectTypes"}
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
    except (UnicodeError, LookupError):
        raise CasecastError(
            f"It is not {encoding or 'utf-8'} text. Set {setting('encoding')}, such as utf-16."
        ) from None
    except RecursionError:
        raise CasecastError("The JSON is nested too deeply to be an event log.") from None
    if not batches.height:
        raise NoEventsError("the JSON has no records")
    notes = [f"Skipped the lists {quoted(sorted(lists))}."] if lists else []
    places = pl.int_range(1, batches.height + 1, eager=True)
    return Table(batches.joined(), places, "event", notes, omits_empty=True)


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
                    f"The JSON holds {quoted([event])} where an event should be, such as "
                    '{"case": "1", "activity": "Open", "time": "2024-03-13T09:00:00Z"}.'
                )
            yield event


def _skip_space(text: str, position: int) -> int:
    return position + len(_SPACE.match(text, position)[0])  # type: ignore[index]


def _unwrapped(document: dict[str, Any]) -> Any:
    """Web services answer with {"result": [...]}."""
    if _OF_OCEL & document.keys():
        raise CasecastError(OBJECT_CENTRIC)
    lists = [value for value in document.values() if isinstance(value, list)]
    of_records = [each for each in lists if all(isinstance(item, dict) for item in each)]
    return max(of_records, key=len) if of_records else document


def _flat(event: dict[str, Any], lists: set[str], prefix: str = "") -> Record:
    """A nested value gets a name such as "agent.team"."""
    record: Record = {}
    for key, value in event.items():
        if isinstance(value, dict):
            record |= _flat(value, lists, f"{prefix}{key}.")
        elif isinstance(value, list):
            lists.add(prefix + key)
        elif value is not None:
            record[prefix + key] = value if isinstance(value, str) else str(value).lower()
    return record
