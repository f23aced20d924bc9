"""A log that has been read, with a record of how it was read."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import polars as pl
from pydantic import BaseModel, ConfigDict

from casecast.files import atomic
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, TIME

Kind = Literal["text", "flag", "number", "time"]

_TYPES: dict[Kind, pl.DataType] = {
    "text": pl.String(),
    "flag": pl.String(),
    "number": pl.Float64(),
    "time": pl.Datetime("us", "UTC"),
}
_METADATA_KEY = "casecast"


class Layout(BaseModel):
    """The choices made in reading a log.

    A later export may be too small to settle them again, so a model keeps them.
    """

    model_config = ConfigDict(frozen=True)

    case: list[str]
    activity: list[str]
    time: list[str]
    start: list[str] | None = None
    """The columns of each step's start, where `time` is its end. None has them looked for."""
    sorting: str | None = None
    milestones: list[str] = []
    time_format: str | None = None
    date_format: str | None = None
    """The order of year, month and day that was found, where no `time_format` was given."""
    timezone: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    kinds: dict[str, Kind] = {}

    @property
    def schema_of_events(self) -> pl.Schema:
        standard = {
            CASE: pl.String(),
            ACTIVITY: pl.String(),
            TIME: _TYPES["time"],
            OFFSET: pl.Int32(),
        }
        return pl.Schema(standard | {name: _TYPES[kind] for name, kind in self.kinds.items()})


@dataclass(frozen=True)
class EventLog:
    events: pl.DataFrame
    layout: Layout
    notes: list[str] = field(default_factory=list)
    """What the reader assumed, skipped or changed, in sentences for the user."""

    def save(self, path: Path) -> None:
        record = json.dumps({"layout": self.layout.model_dump(), "notes": self.notes})
        with atomic(Path(path)) as scratch, scratch.open("wb") as file:
            self.events.write_parquet(file, metadata={_METADATA_KEY: record})

    @classmethod
    def load(cls, path: Path) -> Self:
        # An open file, because polars takes brackets and stars in a path for a pattern.
        with Path(path).open("rb") as file:
            record = json.loads(pl.read_parquet_metadata(file)[_METADATA_KEY])
            file.seek(0)
            return cls(pl.read_parquet(file), Layout(**record["layout"]), record["notes"])
