"""Telling a column that describes cases from one that describes events."""

import numpy as np
import polars as pl

_CONSTANT_CASES = 0.95
_MOSTLY_FILLED = 0.8
_FEWEST_CHANGES = (3, 0.002)
"""A column has a history if it changes in this many cases, and in this share of them."""


def has_history(cases: pl.Series, values: pl.Series) -> bool:
    """Whether some cases go from one real value to another, as when a priority is raised.

    A text is real if other cases have it throughout. A typing error or a placeholder is not.
    """
    value = pl.col("value")
    given = pl.DataFrame({"case": cases, "value": values}).drop_nulls()
    held = given.group_by("case").agg(first=value.first(), last=value.last(), events=pl.len())
    changed = pl.col("first") != pl.col("last")
    if values.dtype == pl.String:
        real = held.filter(~changed, pl.col("events") > 1)["first"].unique().implode()
        changed &= pl.col("first").is_in(real) & pl.col("last").is_in(real)
    return held.filter(changed).height >= max(_FEWEST_CHANGES[0], _FEWEST_CHANGES[1] * held.height)


def is_case_level(cases: pl.Series, values: pl.Series) -> bool:
    """Whether nearly every case that has the value carries one and the same all the way through.

    Stray blanks do not excuse such a column, and nor does a blank on each first event, which
    exports often take from another table. A value that appears later, or on few events, is the
    log's record of when it became known. The events of a case must stand together, in order.
    """
    case = cases.rle_id().to_numpy()
    sizes = np.bincount(case)
    rows, given = np.flatnonzero(values.is_not_null().to_numpy()), values.drop_nulls()
    owner = case[rows]
    step = rows - (np.cumsum(sizes) - sizes)[owner]
    changes = (given[1:] != given[:-1]).to_numpy() & (owner[1:] == owner[:-1])

    def per_case(owners: np.ndarray) -> np.ndarray:
        return np.bincount(owners, minlength=len(sizes))

    def holds_from(start: int) -> bool:
        judged = (per_case(owner) > 0) & (sizes > start + 1)
        constant = per_case(owner[1:][changes])[judged] == 0
        at_start = per_case(owner[step == start])[judged]
        later = per_case(owner[step > start])[judged] / (sizes[judged] - start - 1)
        return bool(
            judged.any()
            and constant.mean() >= _CONSTANT_CASES
            and min(at_start.mean(), later.mean()) >= _MOSTLY_FILLED
        )

    return holds_from(0) or holds_from(1)
