"""What every format is read into, before its columns have a meaning."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.logs.values import as_text, is_text
from casecast.messages import quoted

Unit = Literal["line", "row", "event"]


class NoEventsError(CasecastError):
    """An export without rows. Nothing can be learned from one, but its forecast is just empty."""

    def __init__(self, cause: str, header: Sequence[str] = ()) -> None:
        super().__init__(f"It holds no events: {cause}. Check the filter of the export.")
        self.header = header


@dataclass(frozen=True)
class Table:
    """One row an event, in file order, with values as the file has them."""

    frame: pl.DataFrame
    places: pl.Series
    """Where in the file each row stands, counted from 1."""
    unit: Unit = "row"
    notes: list[str] = field(default_factory=list)
    omits_empty: bool = False
    """Whether an attribute that no event has is left out, as in XES, and not an empty column."""
    may_group_by_points: bool = False
    """Whether the file comes from a place where 1.234 may be above a thousand."""
    classifiers: list[list[str]] = field(default_factory=list)
    """The attributes that an XES file declares to name its activities."""
    milestones: list[str] = field(default_factory=list)
    """The date columns that the rows were made from, if the file has a row for each case."""
    exports: pl.Series | None = None
    """Where the rows come from several exports, the number of each row's, from 0."""
    files: list[tuple[str, Unit]] = field(default_factory=list)
    """Where there are several files, the name and the unit of each export's."""

    def take(self, rows: pl.Series) -> "Table":
        exports = None if self.exports is None else self.exports[rows]
        return replace(self, frame=self.frame[rows], places=self.places[rows], exports=exports)

    def with_safe_names(self) -> "Table":
        """Put brackets round the column names that polars would take for patterns."""
        frame = self.frame.clone()
        frame.columns = distinct_names(
            f"({name})" if re.fullmatch(r"(?s)\s*(\*|\^.*\$)?\s*", name) else name
            for name in frame.columns
        )
        return replace(self, frame=frame)

    def place(self, faulty: pl.Series) -> str:
        """Name the place of the first row where `faulty` holds."""
        number = self.places.filter(faulty)[0]
        if not self.files or self.exports is None:
            return f"{self.unit} {number}"
        name, unit = self.files[self.exports.filter(faulty)[0]]
        return f"{unit} {number} of {name}"

    def check_lengths(self, values: pl.Series) -> None:
        """Refuse a value that is too long, among these of the column that they are named after."""
        if is_text(values) and _too_long(values).any():
            place = self.place(_too_long(self.frame[values.name]))
            raise CasecastError(
                f"A value of {quoted([values.name])} at {place} is longer than "
                f"{limits.VALUE_LENGTH:,} characters, the limit. Export the log without it."
            )


def _too_long(text: pl.Series) -> pl.Series:
    return text.cast(pl.String).str.len_chars() > limits.VALUE_LENGTH


def stacked(columns: Sequence[pl.Series]) -> pl.Series:
    """One below the other, as text if their types differ."""
    alike = len({column.dtype for column in columns}) == 1
    return pl.concat(columns if alike else map(as_text, columns))


def distinct_names(names: Iterable[str]) -> list[str]:
    """Number repeats as "name (2)", never taking a name that is there already."""
    names = list(names)
    taken = set(names)
    last_number: dict[str, int] = {}
    distinct = []
    for name in names:
        label = name
        while name in last_number and label in taken:
            last_number[name] += 1
            label = f"{name} ({last_number[name]})"
        last_number.setdefault(name, 1)
        taken.add(label)
        distinct.append(label)
    return distinct


def check_shape(columns: int, rows: int = 0) -> None:
    if columns > limits.COLUMNS:
        raise CasecastError(
            f"It has more than {limits.COLUMNS:,} columns or attributes, which is the limit. "
            "Export only those that describe cases and events."
        )
    if columns * rows > limits.CELLS:
        raise CasecastError(
            f"Its events and columns make more than {limits.CELLS:,} cells, which is the limit. "
            "Export fewer cases or columns."
        )
