"""Scoring a fit on its fold's test prefixes."""

import numpy as np
import polars as pl

from casecast.learners.fit import Fit
from casecast.logs.schema import ACTIVITY, CASE
from casecast.snapshots.splits import Fold

CALIBRATION_BINS = 10
LEAST_PROBABILITY = 1e-7
"""What the log loss takes for an answer that the model ruled out, or never saw in training."""


def score(fold: Fold, fit: Fit) -> tuple[pl.DataFrame, dict[str, float]]:
    """The prediction for each scored test prefix, and the figures of them all."""
    tested = (fold.prefixes["part"] == "test") & fold.prefixes["scored"]
    predictions = pl.DataFrame(
        {
            "case": fold.events[CASE].filter(tested),
            "length": fold.prefixes["length"].filter(tested),
            "activity": fold.events[ACTIVITY].filter(tested),
            "actual": fold.prefixes["next"].filter(tested),
            "predicted": pl.Series(fit.classes).gather(fit.probabilities.argmax(axis=1)),
            "probability": fit.probabilities.max(axis=1).astype(np.float64),
        }
    ).with_columns(correct=pl.col("actual") == pl.col("predicted"))

    actual = predictions["actual"].cast(pl.Enum(fit.classes), strict=False).to_physical()
    known, answers = actual.is_not_null().to_numpy(), actual.fill_null(0).to_numpy()
    chance = np.where(known, fit.probabilities[np.arange(len(answers)), answers], 0)
    return predictions, {
        "accuracy": float(predictions["correct"].to_numpy().mean()),
        "n_test": predictions.height,
        "top3_accuracy": float((known & (_ranks(fit.probabilities, answers) < 3)).mean()),
        "macro_f1": _macro_f1(predictions),
        "log_loss": float(-np.log(np.maximum(chance, LEAST_PROBABILITY, dtype=float)).mean()),
        "calibration_error": _calibration_error(predictions),
        "seen_share": _seen_share(fold, tested),
    }


def _ranks(probabilities: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """How many classes come before each answer. Ties go to the first class, as in argmax."""
    answers = answers[:, None]
    chance = np.take_along_axis(probabilities, answers, axis=1)
    tied = (probabilities == chance) & (np.arange(probabilities.shape[1]) < answers)
    return (probabilities > chance).sum(axis=1) + tied.sum(axis=1)


def _macro_f1(predictions: pl.DataFrame) -> float:
    """The mean F1 of the classes that occur or are predicted."""
    # 2 TP / (2 TP + FP + FN) is the share of a class's mentions, in either column, that are right.
    mentions = predictions.unpivot(["actual", "predicted"], index="correct")
    f1 = mentions.group_by("value").agg(pl.col("correct").mean()).sort("value")
    return float(f1["correct"].to_numpy().mean())


def _calibration_error(predictions: pl.DataFrame) -> float:
    """The mean gap between confidence and accuracy, over bins of confidence of equal width."""
    confidence = predictions["probability"].to_numpy()
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    gaps = np.bincount(bins, confidence - predictions["correct"].to_numpy())
    return float(np.abs(gaps).sum() / len(confidence))


def _seen_share(fold: Fold, tested: pl.Series) -> float:
    """The share of tested prefixes whose activities also begin a training case."""
    length = fold.prefixes["length"]
    steps = pl.DataFrame([fold.events[ACTIVITY], length]).hash_rows().to_numpy()
    # A sum of 64-bit hashes of (position, activity) names a sequence in constant space.
    totals = np.cumsum(steps)
    starts = np.arange(len(steps)) - length.to_numpy() + 1
    sequences = pl.Series(totals - (totals - steps)[starts])
    trained = sequences.filter(fold.prefixes["part"] == "train")
    return float(sequences.filter(tested).is_in(trained.implode()).to_numpy().mean())
