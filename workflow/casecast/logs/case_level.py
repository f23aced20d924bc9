"""Telling a column that describes cases from one that describes events."""

import polars as pl

_CONSTANT_CASES = 0.95
_MOSTLY_FILLED = 0.8


def is_case_level(cases: pl.Series, values: pl.Series) -> bool:
    """Whether nearly every case that has the value carries one and the same all the way through.

    Stray blanks do not excuse such a column, and nor does a blank on each first event, which
    exports often take from another table. A value that appears later, or on few events, is the
    log's record of when it became known.
    """
    value = pl.col("value")
    counts = (
        pl.DataFrame({"case": cases, "value": values, "filled": values.is_not_null()})
        .group_by("case")
        .agg(
            events=pl.len(),
            single=value.min() == value.max(),
            filled=pl.col("filled").sum(),
            first=pl.col("filled").first(),
            second=pl.col("filled").get(1, null_on_oob=True),
        )
        .filter(pl.col("filled") > 0)
    )
    return _holds_from(counts, "first") or _holds_from(counts, "first", "second")


def _holds_from(counts: pl.DataFrame, *opening: str) -> bool:
    """Whether one value stands on the last of the `opening` events and on those after it."""
    later = pl.col("events") - len(opening)
    shares = counts.filter(pl.col("events") > len(opening)).select(
        pl.col("single").mean() >= _CONSTANT_CASES,
        pl.col(opening[-1]).mean() >= _MOSTLY_FILLED,
        ((pl.col("filled") - pl.sum_horizontal(opening)) / later).mean() >= _MOSTLY_FILLED,
    )
    return all(shares.row(0))
