"""Numbering what training saw. Anything else gets -1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from jaxtyping import Bool, Int


@dataclass(frozen=True)
class Vocabulary:
    values: list[str]

    @classmethod
    def of(cls, column: pl.Series) -> "Vocabulary":
        return cls(column.drop_nulls().unique().cast(pl.String).sort().to_list())

    def __len__(self) -> int:
        return len(self.values)

    def codes(self, column: pl.Series) -> Int[np.ndarray, "rows"]:
        """Each value's position; -1 where it is missing or unseen."""
        known = column.cast(pl.String).cast(self._enum, strict=False)
        return known.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()

    def lacks(self, column: pl.Series) -> Bool[np.ndarray, "rows"]:
        """Which values are there, but unseen."""
        return (self.codes(column) < 0) & column.is_not_null().to_numpy()

    @cached_property
    def _enum(self) -> pl.Enum:
        return pl.Enum(self.values)


def find(keys: Int[np.ndarray, "keys"], wanted: Int[np.ndarray, "*shape"]) -> np.ndarray:
    """The position of each wanted number among sorted `keys`; -1 where it is not there."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    positions = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[positions] == wanted, positions, -1)
