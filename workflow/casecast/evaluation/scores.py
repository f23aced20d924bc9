"""The one scorer. It takes forecasts beside what happened, from a study or from a backtest."""

import numpy as np
import polars as pl
from rapidfuzz.distance import DamerauLevenshtein

CALIBRATION_BINS = 10
LEAST_PROBABILITY = 1e-7
"""What the log loss takes for an activity that the model ruled out, or never saw in training."""

_ACTUAL, _DAYS = pl.col("actual_next_activity"), pl.col("actual_remaining_days")
CORRECT = pl.col("next_activity") == _ACTUAL
_MEANS = {
    "accuracy": CORRECT,
    "top3_accuracy": pl.any_horizontal(pl.col("^next_activity(_.)?$") == _ACTUAL),
    "log_loss": -pl.col("probability_of_actual").clip(LEAST_PROBABILITY).log(),
    "next_time_error": (pl.col("next_days") - pl.col("actual_next_days")).abs(),
    "remaining_time_error": (pl.col("remaining_days") - _DAYS).abs(),
    "coverage": _DAYS.is_between("remaining_days_low", "remaining_days_high"),
}


def score(forecasts: pl.DataFrame) -> dict[str, float]:
    """Each figure that the table has the columns for.

    A row has a forecast's columns, what happened as `actual_<column>` and `occurred_<outcome>`, and
    a `weight`. A column that is empty counts as absent.
    """
    table = forecasts.select(column for column in forecasts if column.count())
    means = {
        name: values
        for name, values in _MEANS.items()
        if all(column in table or column[0] == "^" for column in values.meta.root_names())
    }
    if "continuation" in table:
        pairs = table.select("continuation", "actual_continuation").iter_rows()
        similar = [DamerauLevenshtein.normalized_similarity(*pair) for pair in pairs]
        means["similarity"] = pl.lit(pl.Series(similar))
    figures = {name: table.select(mean(values)).item() for name, values in means.items()}
    figures |= {"macro_f1": _macro_f1(table), "calibration_error": _calibration_error(table)}
    for outcome in (
        name.removeprefix("occurred_") for name in table.columns if name.startswith("occurred_")
    ):
        occurred = table[f"occurred_{outcome}"]
        if f"chance_{outcome}" in table and round(rarer_side(table, outcome)):
            chances = table[f"chance_{outcome}"]
            figures[f"auc_{outcome}"] = _area_under_curve(chances, occurred, table["weight"])
    return figures


def mean(values: pl.Expr) -> pl.Expr:
    """The mean by `weight`."""
    return (values * pl.col("weight")).sum() / pl.col("weight").filter(values.is_not_null()).sum()


def rarer_side(forecasts: pl.DataFrame, outcome: str) -> float:
    """The weight of the rows with the outcome or, if that is less, of those without."""
    occurred, weights = forecasts[f"occurred_{outcome}"], forecasts["weight"]
    return float(min(weights.filter(occurred).sum(), weights.filter(~occurred).sum()))


def _macro_f1(table: pl.DataFrame) -> float:
    """The mean F1 of the classes that occur or are predicted."""
    # 2 TP / (2 TP + FP + FN) is the share of a class's mentions, in either column, that are right.
    sides = ["next_activity", "actual_next_activity"]
    mentions = table.with_columns(correct=CORRECT).unpivot(sides, index=["correct", "weight"])
    f1 = mentions.group_by("value").agg(f1=mean(pl.col("correct"))).sort("value")
    return float(f1["f1"].to_numpy().mean())


def _calibration_error(table: pl.DataFrame) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence of equal width."""
    confidence, correct, weight = table.select("probability", CORRECT, "weight").to_numpy().T
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, weight * (confidence - correct))).sum() / weight.sum())


def _area_under_curve(chances: pl.Series, occurred: pl.Series, weights: pl.Series) -> float:
    """The chance that a case with the outcome ranks above one without; ties count half."""
    ranks = chances.rank("dense").to_numpy()
    yes, no = (np.bincount(ranks, (weights * side).to_numpy()) for side in (occurred, ~occurred))
    return float(yes @ (no.cumsum() - no / 2) / yes.sum() / no.sum())
