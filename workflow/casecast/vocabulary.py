"""Numbering what training saw. Anything else gets -1."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import polars as pl
from jaxtyping import Bool, Int

_FEW = 2000
"""Up to this many rows, a Python dictionary is quicker than starting a polars query."""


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
        if column.dtype != pl.String:
            column = column.cast(pl.String)
        if len(column) <= _FEW:
            return np.fromiter(map(self._positions.get, column.to_list(), repeat(-1)), np.int32)
        known = column.cast(pl.Enum(self.values), strict=False)
        return known.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {value: position for position, value in enumerate(self.values)}


def identities(column: pl.Series) -> Int[np.ndarray, "rows"]:
    """Numbers that are equal where the values are; -1 where one is missing."""
    if len(column) > _FEW:
        return Vocabulary.of(column).codes(column)
    seen = {None: -1}
    return np.array([seen.setdefault(value, len(seen)) for value in column.to_list()], np.int32)


def present(column: pl.Series) -> Bool[np.ndarray, "rows"]:
    if not column.has_nulls():
        return np.ones(len(column), bool)
    return identities(column) >= 0 if len(column) <= _FEW else column.is_not_null().to_numpy()


def find(keys: Int[np.ndarray, "keys"], wanted: Int[np.ndarray, "*shape"]) -> np.ndarray:
    """The position of each wanted number among sorted `keys`; -1 where it is not there."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    positions = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[positions] == wanted, positions, -1)
