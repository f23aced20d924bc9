"""Telling a file's format by its content, and reading it into a table."""

import re
from dataclasses import replace
from pathlib import Path

from casecast.errors import CasecastError
from casecast.logs.event_log import Layout
from casecast.logs.formats.delimited import read_delimited
from casecast.logs.formats.frames import read_parquet
from casecast.logs.formats.json_records import read_json_records
from casecast.logs.formats.unpack import ZIP, unpacked
from casecast.logs.formats.xes import read_xes
from casecast.logs.table import Table
from casecast.logs.values import as_text
from casecast.settings import Reader, Reading

_WEB_PAGE = re.compile(rb"(<\?xml[^>]*>\s*)?<(!doctype\s+html|html|head|body)\b", re.IGNORECASE)
_XML = re.compile(rb"<(\?xml|!|(\w+:)?log\b|\w+[^>]*>\s*<)")
_JSON = re.compile(rb'\[\s*([{\[]|\]\s*$)|\{\s*["}]')
_NOT_LOGS = {
    b"SQLite format 3": "This is an SQLite database. Export its table of events as CSV. If it is "
    "an object-centric event log (OCEL 2.0), flatten it to one type of object first, as "
    "pm4py.ocel_flattening does.",
    b"\xd0\xcf\x11\xe0": "This is an old or password-protected Excel file. Save it as xlsx.",
    b"%PDF": "This is a PDF document, not an event log.",
    b"version https://git-lfs": "This is a Git LFS pointer, not the log. Run `git lfs pull`.",
}


def read_file(path: Path, reading: Reading, reader: Reader, layout: Layout | None) -> Table:
    if not path.exists():
        raise CasecastError("There is no such file.")
    if path.is_dir():
        raise CasecastError("It is a folder. Give the log's file.")
    with unpacked(path) as stream:
        start = stream.peek(1024)[:1024]
        for signature, message in _NOT_LOGS.items():
            if start.startswith(signature):
                raise CasecastError(message)
        if start.startswith(b"PAR1"):
            return read_parquet(stream.read())
        if start.startswith(ZIP):
            from casecast.logs.formats.workbook import read_workbook

            return read_workbook(stream.read(), reading, layout)

        # Markup is ASCII in any encoding, once byte order marks and UTF-16's zeros are gone.
        markup = start.translate(None, b"\0\xef\xbb\xbf\xfe\xff").lstrip()
        if _WEB_PAGE.match(markup):
            raise CasecastError(
                "This is a web page, not an event log. A download may have saved a sign-in or "
                "error page: fetch the file again."
            )
        # JSON Lines has no header, so an export without rows is an empty file.
        if _JSON.match(markup) or (not markup and {".jsonl", ".ndjson"} & set(path.suffixes)):
            return read_json_records(stream, reading.encoding)
        if not _XML.match(markup) and not (markup[:1] == b"<" and ".xes" in path.suffixes):
            return read_delimited(stream, reading, layout)
        table = read_xes(stream)
    if reader == "pm4py":
        return _read_with_pm4py(path, table)
    return table


def _read_with_pm4py(path: Path, checked: Table) -> Table:
    """Take the values from pm4py, and from the strict reader only its checks and line numbers."""
    from casecast.logs.formats.pm4py_engine import parse

    with unpacked(path) as stream:
        frame = parse(stream)
    if frame.height != checked.frame.height:
        raise CasecastError(
            f"pm4py finds {frame.height:,} of its {checked.frame.height:,} events. "
            "Use `reader: builtin`."
        )
    # pm4py reads the boolean 1 as false.
    flags = [c for c in checked.frame if as_text(c).is_in(["true", "false"]).all() and c.count()]
    return replace(checked, frame=frame.with_columns(flags))
