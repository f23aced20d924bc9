"""Whether cases stand apart from the controls that they were matched with."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from jaxtyping import Float, Int

_EXPECTED = 4
"""A value is missing from one side only if it would be expected there this many times."""
_LEAST_SHARE = 0.05
"""A leak tells at least this share of the pairs apart."""
_LEAST_SHARE_BY_ONE_VALUE = 0.2
"""More, since staff leave and codes are retired."""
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
    if not len(cases):
        return 0
    leads = (_lead(scores, least, share) for scores, share in _scores(values, cases))
    return max(leads)


def _scores(values: pl.Series, cases: Sets) -> Iterator[tuple[Scores, float]]:
    """The ways in which open cases may stand apart: by which values they have, or by size.

    They may be larger or smaller, or nearer the middle. Each way comes with the least share of the
    pairs that it must tell apart.
    """
    present = cases >= 0
    codes = values.rank("dense").fill_null(0).to_numpy().reshape(cases.shape)
    # A value scores by how much commoner it is among open cases. That is counted without the cases
    # of the set that is scored, or every rare value would tell its own side.
    is_case = np.arange(cases.shape[1]) == 0
    _, pair = np.unique(cases.ravel() * (codes.max() + 1) + codes.ravel(), return_inverse=True)
    same_value = codes[:, :, None] == codes[:, None, :]

    def elsewhere(weights: np.ndarray) -> np.ndarray:
        total = np.bincount(codes.ravel(), weights.ravel())[codes]
        of_case = np.bincount(pair, weights.ravel())[pair].reshape(cases.shape)
        return total - (same_value * of_case[:, None, :]).sum(axis=2)

    of_cases = elsewhere((present & is_case) * 1.0)
    of_controls = elsewhere((present & ~is_case) / present[:, 1:].sum(axis=1, keepdims=True))
    difference = np.where(present, (of_cases - of_controls).round(9), np.nan)
    yield difference, _LEAST_SHARE
    # One value may be all that gives a column away, while the others vary by chance.
    one_sided = (np.minimum(of_cases, of_controls) < 1e-9) & (np.abs(difference) >= _EXPECTED)
    yield np.sign(difference) * one_sided, _LEAST_SHARE_BY_ONE_VALUE
    if values.dtype.is_numeric():
        numbers = np.where(present, values.to_numpy().reshape(present.shape), np.nan)
        spread = np.abs(numbers - np.nanmedian(numbers)) if not np.isnan(numbers).all() else numbers
        yield from ((scores, _LEAST_SHARE) for scores in (numbers, -numbers, -spread))


def _lead(scores: Scores, least: Evidence, share: float) -> float:
    """The net share of pairs in which the open case scores higher; 0 unless that is a leak's.

    Its significance is that of a rank-sum test within the sets (van Elteren's).
    """
    scores = scores[~np.isnan(scores[:, 0])]
    signs = np.nan_to_num(np.sign(scores[:, :, None] - scores[:, None, :]))
    wins, losses = (signs[:, 0] > 0).sum(), (signs[:, 0] < 0).sum()
    variance = ((signs.sum(axis=2) ** 2).sum(axis=1) / (~np.isnan(scores)).sum(axis=1)).sum()
    pairs = (~np.isnan(scores[:, 1:])).sum()
    clear = wins - losses > max(least.deviations * np.sqrt(variance), share * pairs)
    one_way = wins >= least.concordance * (wins + losses) or wins - losses >= _MOST * pairs
    return float((wins - losses) / pairs) if clear and one_way else 0
