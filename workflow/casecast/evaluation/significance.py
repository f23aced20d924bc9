"""The three one-tailed t-tests of the paper's section 7, which assume equal variances."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from scipy.stats import ttest_ind

from casecast.evaluation.summary import IS_NETWORK

ALPHA = 0.05


@dataclass(frozen=True)
class Hypothesis:
    """A null hypothesis, which falls if `measure` is significantly greater on the `higher` side.

    Each side names families of feature sets. As in the paper, their most accurate member is tested.
    """

    words: str
    measure: str
    higher: tuple[str, ...]
    lower: tuple[str, ...]


HYPOTHESES = (
    Hypothesis(
        "Raw attribute values reach the best accuracy without clusters.",
        "accuracy",
        higher=("Clust", "Both"),
        lower=("Raw",),
    ),
    Hypothesis(
        "Leaving attributes out is at least as accurate as clustering them.",
        "accuracy",
        higher=("Clust",),
        lower=("None",),
    ),
    Hypothesis(
        "Raw attribute values train as fast as the most accurate clusters.",
        "train_seconds",
        higher=("Raw",),
        lower=("Clust",),
    ),
)

_SCHEMA = {
    "log": pl.String,
    "hypothesis": pl.String,
    "measure": pl.String,
    "higher": pl.String,
    "lower": pl.String,
    "higher_mean": pl.Float64,
    "lower_mean": pl.Float64,
    "t": pl.Float64,
    "p": pl.Float64,
    "verdict": pl.String,
    "reason": pl.String,
}


def significance(runs: pl.DataFrame) -> pl.DataFrame:
    """One row for each log and hypothesis; where the verdict is "not tested", `reason` says why."""
    rows = [
        {"log": log, "hypothesis": hypothesis.words, "measure": hypothesis.measure}
        | _test(hypothesis, networks)
        for (log,), networks in runs.filter(IS_NETWORK).group_by("log", maintain_order=True)
        for hypothesis in HYPOTHESES
    ]
    return pl.DataFrame(rows, schema=_SCHEMA)


def _test(hypothesis: Hypothesis, networks: pl.DataFrame) -> dict[str, Any]:
    row: dict[str, Any] = {"verdict": "not tested"}
    samples = []
    for side, families in (("higher", hypothesis.higher), ("lower", hypothesis.lower)):
        members = networks.filter(pl.col("features").str.contains_any(list(families)))
        if members.is_empty():
            return row | {"reason": f"the study has no {' or '.join(families)} feature set"}
        row[side] = members.item(_most_accurate(members), "features")
        samples.append(members.filter(features=row[side])[hypothesis.measure])
        row[f"{side}_mean"] = samples[-1].mean()
    if any(len(sample) < 2 for sample in samples):
        return row | {"reason": "a t-test needs at least two folds"}
    if all(sample.n_unique() == 1 for sample in samples):
        return row | {"reason": "the results do not vary between folds"}
    t, p = ttest_ind(*samples, alternative="greater")
    return row | {"t": t, "p": p, "verdict": "rejected" if p < ALPHA else "not rejected"}


def _most_accurate(runs: pl.DataFrame) -> int:
    return runs.select(pl.mean("accuracy").over("features").arg_max()).item()
