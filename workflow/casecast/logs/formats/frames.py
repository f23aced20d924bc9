"""Taking in pandas and polars frames, and Parquet files."""

import io
from typing import Any

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.table import NoEventsError, Table, check_shape, distinct_names
from casecast.messages import quoted


def read_parquet(content: bytes) -> Table:
    try:
        return from_frame(pl.read_parquet(io.BytesIO(content)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise CasecastError(
            f"The Parquet file is damaged or ends early ({error}). Download or export it again."
        ) from None


def from_frame(source: Any) -> Table:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        frame = source.collect() if isinstance(source, pl.LazyFrame) else source
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        frame = _from_pandas(source)
    else:
        raise CasecastError(
            f"A log is a path, a list of them, or a pandas or polars frame, "
            f"not {type(source).__name__}."
        )
    if frame.is_empty():
        raise NoEventsError("the table has no rows", frame.columns)
    check_shape(frame.width, frame.height)

    places = pl.Series(range(1, frame.height + 1))
    schema = frame.schema
    skipped = [n for n, t in schema.items() if t.is_nested() or t in (pl.Object, pl.Binary)]
    if not skipped:
        return Table(frame, places)
    note = f"Skipped the columns {quoted(skipped)}, which hold neither text, numbers nor times."
    kept = [column for column in frame if column.name not in skipped]
    return Table(pl.DataFrame(kept), places, notes=[note])


def _from_pandas(source: Any) -> pl.DataFrame:
    """Convert column by column, since polars takes neither mixed objects nor repeated names."""
    named_levels = [name for name in source.index.names if name not in (None, *source.columns)]
    source = source.reset_index(named_levels) if named_levels else source
    names = distinct_names(map(str, source.columns))
    return pl.DataFrame([_column(source.iloc[:, i]).alias(name) for i, name in enumerate(names)])


def _column(values: Any) -> pl.Series:
    if values.dtype.kind in "iufb":
        return pl.Series(values.to_numpy(object, na_value=None).tolist(), strict=False)
    if values.dtype.kind == "m":
        return _column(values.dt.total_seconds())
    if values.dtype.kind == "M" and str(getattr(values.dtype, "tz", "")) == "UTC":
        return pl.Series(values.to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
    # Other times pass as text, which keeps their offsets whatever the kind of zone.
    texts = values.astype(str).to_numpy(object, copy=True)
    texts[values.isna().to_numpy()] = None
    return pl.Series(texts.tolist(), dtype=pl.String)
