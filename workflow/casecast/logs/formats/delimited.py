"""Reading CSV and TSV.

The standard library parses, because it tells a short row from one with empty cells, knows the
line that a row starts on, and refuses an open quote.
"""

import csv
import io
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import BinaryIO

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.logs.columns import setting
from casecast.logs.event_log import Layout
from casecast.logs.formats.batches import TextBatches
from casecast.logs.formats.grid import HEAD_ROWS, find_header, to_table
from casecast.logs.table import Table, check_shape
from casecast.messages import counted, quoted
from casecast.settings import Reading

_SEPARATORS = ",;\t|"
_DOTTED_DATE = re.compile(r"\b\d\d?\.\d\d?\.\d{4}\b")
_BATCH_CELLS = 200_000


def read_delimited(stream: BinaryIO, reading: Reading, layout: Layout | None) -> Table:
    encoding = reading.encoding or (layout and layout.encoding) or "utf-8"
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_LENGTH))
    try:
        text = io.TextIOWrapper(stream, encoding, newline="")
    except LookupError, ValueError:
        raise CasecastError(
            f"The {setting('encoding')} {quoted([encoding])} is unknown. "
            "Usual ones are utf-8, cp1252 and utf-16."
        ) from None
    try:
        with text:
            return _parse(_Lines(text), reading, layout)
    except UnicodeError:
        raise CasecastError(
            f"It is not {encoding} text. Set {setting('encoding')}: Excel on Windows saves CSV "
            "as cp1252 in western Europe and the Americas, and Unicode text as utf-16."
        ) from None


class _Lines:
    """The lines of a text, remembering the last."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text
        self.last = ""

    def __iter__(self) -> Iterator[str]:
        while line := self._text.readline(limits.RECORD_LENGTH):
            if len(line) == limits.RECORD_LENGTH:
                raise CasecastError(
                    f"A line is longer than {limits.RECORD_LENGTH:,} characters, which is the "
                    "limit. Check that it is a table with one event a line."
                )
            self.last = line
            yield line


def _parse(lines: _Lines, reading: Reading, layout: Layout | None) -> Table:
    head = list(islice(lines, HEAD_ROWS))
    if any("\0" in line for line in head):
        raise UnicodeError
    if not "".join(head).strip("\ufeff \t\r\n"):
        raise CasecastError("It holds no events: the file is empty.")
    head[0] = head[0].removeprefix("\ufeff")
    separator, above = _find_start(head, reading, layout)

    rows = _rows(chain(head[above:], lines), separator, above)
    _, header = next(rows)
    check_shape(len(header))
    body, places, short = _read_body(rows, len(header), separator)

    table = to_table(header, body, places, "line")
    notes = [f"Skipped {counted(above, 'line')} above the header."] if above else []
    unterminated = not lines.last.endswith(("\n", "\r"))
    if unterminated and short and short[-1] == places[-1]:
        raise CasecastError(
            f"The file ends early, in the middle of line {places[-1]}. Download or export it again."
        )
    if unterminated:
        notes.append("The last line has no line break: check that the file is not cut off.")
    if short:
        notes.append(
            f"Took the last cells as empty on {counted(len(short), 'line')} shorter than the "
            f"header, first on line {short[0]}."
        )
    continental = separator == ";" or bool(_DOTTED_DATE.search("".join(head)))
    return replace(
        table, notes=notes + table.notes, may_group_by_points=continental and separator != ","
    )


def _read_body(
    rows: Iterable[tuple[int, list[str]]], width: int, separator: str
) -> tuple[pl.DataFrame, pl.Series, list[int]]:
    """The cells, the line of each row, and the lines of those that are shorter than the header."""
    places, batches, batch, short = array("Q"), TextBatches(), [], []
    first_of_size: dict[int, int] = {}
    for place, row in rows:
        size = len(row)
        if size > width and _has_text(row[width:]):
            raise _too_many_cells(size, place, width, separator)
        if size not in first_of_size and _has_text(row):
            if size < width:
                short.append(place)
            else:
                first_of_size[size] = place
        # Empty cells at the end are harmless in every row. In only some, they were pushed there.
        if len(first_of_size) > 1:
            raise _too_many_cells(*max(first_of_size.items()), width, separator)
        places.append(place)
        batch.append(row if size == width else row[:width] + [""] * (width - size))
        if len(batch) * width > _BATCH_CELLS:
            batches.add(_to_frame(batch, width))
            batch = []
    batches.add(_to_frame(batch, width))
    return batches.joined(), pl.Series(places, dtype=pl.UInt64), short


def _has_text(cells: list[str]) -> bool:
    return bool("".join(cells).strip())


def _too_many_cells(size: int, line: int, width: int, separator: str) -> CasecastError:
    return CasecastError(
        f"Line {line} has {size} cells where the header has {width}. "
        f"Put quotes round values that hold {quoted([separator])}."
    )


def _find_start(head: list[str], reading: Reading, layout: Layout | None) -> tuple[str, int]:
    """The separator that gives the likeliest header, and the number of lines above that."""
    # Excel's hint of the separator would pass for a header of two cells.
    head = ["" if re.match(r'"?sep=.\W*$', line) else line for line in head]
    found = {
        separator: find_header(
            [next(csv.reader([line], delimiter=separator)) for line in head], reading, layout
        )
        for separator in _SEPARATORS
    }
    separator = max(found, key=lambda separator: found[separator][0])
    return separator, found[separator][1]


def _rows(lines: Iterable[str], separator: str, above: int) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    place = above + 1
    try:
        for row in reader:
            if above + reader.line_num > place:
                _refuse_swallowed_rows(row, separator, place)
            yield place, row
            place = above + reader.line_num + 1
    except csv.Error as error:
        raise CasecastError(
            f"A quote in the row at line {place} is not closed where its cell ends ({error}). "
            "The file may end early; otherwise, double any quote inside a quoted value."
        ) from None


def _refuse_swallowed_rows(row: list[str], separator: str, place: int) -> None:
    """Two stray quotes make one value of all the rows between them."""
    tight = re.compile(f"{re.escape(separator)}(?! )")
    inner = (line for cell in row for line in cell.splitlines()[1:])
    if any(
        len(tight.findall(line)) == len(row) - 1 > 1 and re.search(r"\d", line) for line in inner
    ):
        raise CasecastError(
            f"A quote at line {place} opens a value that runs over what look like further rows. "
            "Remove it, or put quotes round that value and double the quote inside."
        )


def _to_frame(rows: list[list[str]], width: int) -> pl.DataFrame:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pl.DataFrame([pl.Series(str(i), cells, pl.String) for i, cells in enumerate(columns)])
