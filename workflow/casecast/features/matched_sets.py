"""Whether cases stand apart from the controls that they were matched with."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float, Int

_LEAST_SHARE = 0.05
"""A leak tells at least this share of the pairs apart."""
_MOST = 0.7
"""This net share is concordant enough. Noisy numbers never tie, so some pairs go the other way."""

Sets = Int[np.ndarray, "cases members"]
"""The row of an open case and then those of its controls, or -1 where there were too few."""
Scores = Float[np.ndarray, "cases members"]


class Evidence(NamedTuple):
    concordance: float
    """Of the pairs that a column tells apart, the share that go one way. Chance gives a half."""
    deviations: float
    """Of the rank sum from what chance gives."""


def separation(values: pl.Series, cases: Sets, least: Evidence) -> float:
    """The net share of pairs that `values` tell apart, or 0 with less than the `least` evidence.

    `cases` has the case of each member of each set, and `values` their values, row by row.
    """
    return max(_lead(scores, least) for scores in _scores(values, cases)) if len(cases) else 0


def _scores(values: pl.Series, cases: Sets) -> Iterator[Scores]:
    """The ways in which open cases may stand apart: by which values they have, or by their size."""
    present = cases >= 0
    codes = values.rank("dense").fill_null(0).to_numpy().reshape(cases.shape)
    # A value scores by how much commoner it is among open cases. That is counted without the cases
    # of the set that is scored, or every rare value would tell its own side.
    weights = np.column_stack([present[:, 1:].sum(axis=1), -1 * present[:, 1:]])
    total = np.bincount(codes.ravel(), weights.ravel())[codes]
    _, pair = np.unique(cases.ravel() * (codes.max() + 1) + codes.ravel(), return_inverse=True)
    of_case = np.bincount(pair, weights.ravel())[pair].reshape(cases.shape)
    of_set = ((codes[:, :, None] == codes[:, None, :]) * of_case[:, None, :]).sum(axis=2)
    yield np.where(present, total - of_set, np.nan)
    if values.dtype.is_numeric():
        numbers = np.where(present, values.to_numpy().reshape(present.shape), np.nan)
        yield from (numbers, -numbers)


def _lead(scores: Scores, least: Evidence) -> float:
    """The net share of pairs in which the open case scores higher; 0 unless that is a leak's.

    Its significance is that of a rank-sum test within the sets (van Elteren's).
    """
    scores = scores[~np.isnan(scores[:, 0])]
    signs = np.nan_to_num(np.sign(scores[:, :, None] - scores[:, None, :]))
    wins, losses = (signs[:, 0] > 0).sum(), (signs[:, 0] < 0).sum()
    variance = ((signs.sum(axis=2) ** 2).sum(axis=1) / (~np.isnan(scores)).sum(axis=1)).sum()
    pairs = (~np.isnan(scores[:, 1:])).sum()
    clear = wins - losses > max(least.deviations * np.sqrt(variance), _LEAST_SHARE * pairs)
    one_way = wins >= least.concordance * (wins + losses) or wins - losses >= _MOST * pairs
    return float((wins - losses) / pairs) if clear and one_way else 0
