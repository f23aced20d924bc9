"""Reading Excel workbooks."""

import io
import re
import zipfile
from collections import Counter
from dataclasses import replace

import fastexcel
import polars as pl

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.logs.event_log import Layout
from casecast.logs.formats.grid import HEAD_ROWS, find_header, to_table
from casecast.logs.formats.unpack import DAMAGED_ARCHIVE, check_size
from casecast.logs.table import Table, check_shape
from casecast.messages import counted, quoted
from casecast.settings import Reading

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,9})([0-9]{1,12})"[^>/]*>')


def read_workbook(content: bytes, reading: Reading, layout: Layout | None) -> Table:
    """Read the sheet with the likeliest header."""
    sheets = {name: cells for name, cells in _load_sheets(content).items() if cells.height}
    if not sheets:
        raise CasecastError("It holds no events: every sheet is empty.")
    headers = {
        name: find_header(cells.head(HEAD_ROWS).fill_null("").rows(), reading, layout)
        for name, cells in sheets.items()
    }
    scores = {name: score for name, ((score, _), _) in headers.items()}
    name = max(scores, key=scores.__getitem__)
    cells, index = sheets[name], headers[name][1]
    check_shape(cells.width)

    header = [cell or "" for cell in cells.row(index)]
    places = pl.int_range(index + 2, cells.height + 1, eager=True)
    table = to_table(header, cells[index + 1 :], places, "row")
    others = [other for other in sheets if other != name]
    notes = [f"Read the sheet {quoted([name])}, and not {quoted(others)}."] if others else []
    return replace(table, notes=notes + table.notes)


def _load_sheets(content: bytes) -> dict[str, pl.DataFrame]:
    """Every cell as text, since Excel types cells one by one and a column may mix them."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            check_size(size, len(content), limits.WHOLE_BYTES)
            for member in archive.namelist():
                _check_extent(archive.read(member))
        book = fastexcel.read_excel(content)
        return {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except CasecastError:
        raise
    except (*DAMAGED_ARCHIVE, fastexcel.FastExcelError):
        raise CasecastError(
            "It is a zip archive, but not a whole Excel workbook. "
            "Unpack the log from it, or save the workbook again as xlsx."
        ) from None


def _check_extent(sheet: bytes) -> None:
    """One stray cell in the far corner would have the whole rectangle allocated."""
    letters: Counter[bytes] = Counter()
    row = 0
    for cell in _FILLED_CELL.finditer(sheet):
        letters[cell[1]] += 1
        row = max(row, int(cell[2]))
    column = max(letters, key=lambda name: (len(name), name), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(column)))
    allowed = max(limits.ALWAYS_SPANNED, limits.WORKBOOK_SPREAD * letters.total())
    if width * row > (limit := min(allowed, limits.WORKBOOK_CELLS)):
        raise CasecastError(
            f"A sheet with {counted(letters.total(), 'filled cell')} reaches to column "
            f"{column.decode()} and row {row}, and so spans more than {limit:,} cells, which is "
            "the limit. Delete any stray cell far from the table, or save the sheet as CSV."
        )
