"""Confidence intervals for a difference in accuracy, from resampling cases."""

from dataclasses import dataclass

import numpy as np
import polars as pl

RESAMPLES = 2000
FEWEST_CASES = 20
"""With fewer test cases a percentile interval is far too narrow, so none is given."""


@dataclass(frozen=True)
class Difference:
    """How much more accurate one model is than another, as a mean over folds."""

    estimate: float
    interval: tuple[float, float] | None
    """The 95% percentile interval."""

    @property
    def beyond_noise(self) -> bool:
        return self.interval is not None and (self.interval[0] > 0 or self.interval[1] < 0)


def paired_difference(first: pl.DataFrame, second: pl.DataFrame, seed: int) -> Difference:
    """Compare two models' predictions (`fold`, `case`, `length`, `correct`) of the same prefixes.

    The prefixes of a case rise and fall together, so whole cases are drawn, within each fold.
    """
    prefix = ["fold", "case", "length"]
    cases = (
        first.select(*prefix, "correct")
        .join(second.select(*prefix, other="correct"), on=prefix, validate="1:1")
        .group_by("fold", "case")
        .agg(gain=pl.sum("correct").cast(pl.Int64) - pl.sum("other"), prefixes=pl.len())
    )
    # Cases with equal counts are interchangeable, so a draw of cases is one multinomial draw.
    kinds = cases.group_by("fold", "gain", "prefixes").len().sort(pl.all())
    random = np.random.default_rng(seed)
    estimates, resampled = [], []
    for fold in kinds.partition_by("fold"):
        gain, prefixes, count = fold.select("gain", "prefixes", "len").to_numpy().T
        drawn = random.multinomial(count.sum(), count / count.sum(), RESAMPLES)
        estimates.append((count @ gain) / (count @ prefixes))
        resampled.append((drawn @ gain) / (drawn @ prefixes))
    low, high = np.quantile(np.mean(resampled, axis=0), [0.025, 0.975]).tolist()
    return Difference(
        float(np.mean(estimates)), (low, high) if len(cases) >= FEWEST_CASES else None
    )
