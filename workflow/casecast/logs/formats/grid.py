"""Finding the table in a grid of cells: below any title, without empty rows and columns."""

from collections.abc import Sequence

import polars as pl

from casecast.logs.columns import header_score
from casecast.logs.event_log import Layout
from casecast.logs.table import NoEventsError, Table, Unit, distinct_names
from casecast.logs.values import as_text
from casecast.messages import counted, quoted
from casecast.settings import Reading

HEAD_ROWS = 50
"""The header is looked for among this many rows."""


def find_header(
    head: Sequence[Sequence[str]], reading: Reading, layout: Layout | None
) -> tuple[tuple[int, int], int]:
    """How much the likeliest row looks like a header, and its index.

    Usual column names count first. Failing those, a title has fewer cells than the header.
    """
    scores = [header_score(row, reading, layout) for row in head]
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if max(scores, default=0) < 2:
        wide = (index for index, cells in enumerate(filled) if 2 * cells > max(filled))
        index = next(wide, 0)
    else:
        index = scores.index(max(scores))
    return ((scores[index], filled[index]) if head else (0, 0)), index


def to_table(header: Sequence[str], body: pl.DataFrame, places: pl.Series, unit: Unit) -> Table:
    """Name the text columns of `body`, and drop the rows that hold no event."""
    titles = [title.strip() for title in header]
    empty, repeats = _rows_of([""] * body.width, body), _rows_of(titles, body)
    keep = ~(empty | repeats)
    if not keep.any():
        raise NoEventsError(f"no row follows the header {quoted(titles)}", titles)

    notes = []
    if repeats.any():
        notes.append(f"Skipped {counted(int(repeats.sum()), 'repeat')} of the header.")
    names = distinct_names(title or f"column {number}" for number, title in enumerate(titles, 1))
    if renamed := [n for n, title in zip(names, titles, strict=True) if title and n != title]:
        notes.append(f"Numbered the repeated column names: {quoted(renamed)}.")
    columns = [
        column.alias(name)
        for column, name, title in zip(body.filter(keep), names, titles, strict=True)
        if title or as_text(column).count()
    ]
    # Each header begins another export, which may overlap the one before it.
    exports = repeats.cum_sum().filter(keep).rle_id() if repeats.any() else None
    return Table(pl.DataFrame(columns), places.filter(keep), unit, notes, exports=exports)


def _rows_of(texts: Sequence[str], body: pl.DataFrame) -> pl.Series:
    """Which rows hold just these texts. Seldom any, so the first column mostly settles it."""
    alike = pl.repeat(True, body.height, eager=True)
    for text, column in zip(texts, body, strict=True):
        if alike.any():
            alike &= (
                column.cast(pl.String).fill_null("").str.strip_chars().str.strip_prefix("\ufeff")
                == text
            )
    return alike
