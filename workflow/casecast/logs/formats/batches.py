"""Gathering the text of a large file in little memory."""

import polars as pl

from casecast.logs.table import check_shape

_CATEGORY_SHARE = 0.5
_FEWEST_TO_JUDGE = 100


class TextBatches:
    """Frames of text, whose columns are kept as categories if their first values repeat."""

    def __init__(self) -> None:
        self.height = 0
        self._frames: list[pl.DataFrame] = []
        self._names: set[str] = set()
        self._repeats: dict[str, bool] = {}

    def add(self, frame: pl.DataFrame) -> None:
        self.height += frame.height
        self._names.update(frame.columns)
        check_shape(len(self._names), self.height)
        for column in frame:
            if column.name not in self._repeats and len(column) >= _FEWEST_TO_JUDGE:
                self._repeats[column.name] = column.n_unique() < _CATEGORY_SHARE * len(column)
        self._frames.append(self._packed(frame))

    def joined(self) -> pl.DataFrame:
        # A short batch may have come before the one that settled a column's type.
        return pl.concat(map(self._packed, self._frames), how="diagonal", rechunk=False)

    def _packed(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns = [c.cast(pl.Categorical) if self._repeats.get(c.name) else c for c in frame]
        return pl.DataFrame(columns) if columns else frame
