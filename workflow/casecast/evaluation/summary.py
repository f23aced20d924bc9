"""The paper's Table 6: the folds of each log, model and feature set, in one row."""

from typing import get_args

import polars as pl

from casecast.settings import Cell

IS_NETWORK = pl.col("model").is_in(get_args(Cell))

TOLERANCE = 0.005
"""The accuracy that is worth giving up for a narrower feature set."""

_FURTHER_FIGURES = (
    "validation_accuracy",
    "top3_accuracy",
    "macro_f1",
    "log_loss",
    "calibration_error",
    "seen_share",
)


def summarise(runs: pl.DataFrame) -> pl.DataFrame:
    """Means over folds, and sample standard deviations, which are null for a single fold.

    `best` marks a log's highest test accuracy, as Table 6's bold type does. Picking on test cases
    flatters the winner, so `best_on_validation` marks the best network.
    """
    summary = runs.group_by("log", "model", "features", maintain_order=True).agg(
        pl.mean("accuracy"),
        pl.std("accuracy").alias("accuracy_std"),
        pl.mean("input_width", "train_seconds"),
        pl.std("train_seconds").alias("train_seconds_std"),
        pl.mean("predict_seconds", *_FURTHER_FIGURES),
        pl.sum("n_test"),
        pl.len().alias("folds"),
    )
    return summary.with_columns(
        best=_is_highest(pl.col("accuracy")),
        best_on_validation=_is_highest(pl.when(IS_NETWORK).then("validation_accuracy")),
    )


def recommend(runs: pl.DataFrame) -> str:
    """One log's best feature set, or a far narrower one that is as good and not much slower.

    As good means on validation cases, to within TOLERANCE or one standard error of the shortfall
    over folds (Breiman's one-standard-error rule). Test cases play no part.
    """
    networks = runs.filter(IS_NETWORK)
    best = networks.filter(features=summarise(runs).filter("best_on_validation")["features"].item())
    shortfall = pl.col("validation_accuracy_best") - pl.col("validation_accuracy")
    return (
        networks.join(best, on="fold", suffix="_best", maintain_order="left")
        .group_by("features", maintain_order=True)
        .agg(
            pl.mean("input_width"),
            shortfall=shortfall.mean(),
            narrow=pl.mean("input_width") <= pl.mean("input_width_best") / 2,
            allowed=pl.max_horizontal(shortfall.std() / pl.len().sqrt(), TOLERANCE),
            # The margin keeps the jitter of short timings from changing the advice.
            slower=pl.mean("train_seconds") > 1.25 * pl.mean("train_seconds_best") + 5,
        )
        .filter(pl.col("shortfall") <= pl.col("allowed"), ~pl.col("slower"))
        .filter(pl.col("narrow") | (pl.col("features") == best["features"][0]))
        .sort("input_width", "shortfall", maintain_order=True)
        .item(0, "features")
    )


def _is_highest(figure: pl.Expr) -> pl.Expr:
    """True for one row of each log; of equals, for the narrowest."""
    order = pl.struct(figure=-figure.fill_null(-1.0), width="input_width")
    return order.rank("ordinal").over("log") == 1
