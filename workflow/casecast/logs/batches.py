"""Gathering the text of a large file in little memory."""

import polars as pl

from casecast.logs.table import check_shape

_CATEGORY_SHARE = 0.5
_FEWEST_FOR_CATEGORIES = 100


class Batches:
    """Frames of text, whose columns are kept as categories if their first values repeat."""

    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []
        self._repeats: dict[str, bool] = {}
        self.height = 0

    def add(self, frame: pl.DataFrame) -> None:
        for column in frame:
            if column.name not in self._repeats:
                few_values = column.n_unique() < _CATEGORY_SHARE * len(column)
                self._repeats[column.name] = few_values and len(column) >= _FEWEST_FOR_CATEGORIES
        self.height += frame.height
        check_shape(len(self._repeats), self.height)
        columns = [c.cast(pl.Categorical) if self._repeats[c.name] else c for c in frame]
        self._frames.append(pl.DataFrame(columns) if columns else frame)

    def joined(self) -> pl.DataFrame:
        return pl.concat(self._frames, how="diagonal", rechunk=False)
