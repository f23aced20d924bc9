"""A run of a study: one learner fitted to one fold, and scored on its test prefixes."""

from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
import polars as pl
from jaxtyping import Float

from casecast.evaluation.scores import score
from casecast.learners.base import Predictor, TrainingData
from casecast.logs.schema import ACTIVITY, CASE
from casecast.snapshots.splits import Fold
from casecast.snapshots.targets import Targets, likeliest


@dataclass(frozen=True)
class Run:
    classes: list[str]
    probabilities: Float[np.ndarray, "prefixes classes"]
    """For the scored test prefixes, in the fold's order."""
    validation_accuracy: float
    input_width: int
    train_seconds: float
    predict_seconds: float
    compile_seconds: float = 0.0
    device: str = "cpu"
    history: list[tuple[float, float]] = field(default_factory=list)
    """Seconds of training and the validation accuracy at that time."""


def run_learner(learner: type[Predictor], data: TrainingData, test: Fold) -> tuple[Run, Predictor]:
    started = perf_counter()
    predictor, validation = learner.fit(data), data.validation
    right = data.targets.labels(validation)[validation.scored]
    accuracy = float(np.mean(predict_scored(predictor, validation).argmax(axis=1) == right))
    trained = perf_counter()
    probabilities = predict_scored(predictor, test)
    times = trained - started, perf_counter() - trained
    return Run(
        data.targets.classes, probabilities, accuracy, predictor.input_width, *times
    ), predictor


def predict_scored(predictor: Predictor, part: Fold) -> Float[np.ndarray, "prefixes classes"]:
    """The next activity after each scored prefix, as of its own last event."""
    return predictor.predict(part.events, part.scored, np.zeros(len(part.scored))).next_activity


def score_run(fold: Fold, run: Run) -> tuple[pl.DataFrame, dict[str, float]]:
    """The prediction for each scored test prefix, and the figures of them all."""
    tested = (fold.prefixes["part"] == "test") & fold.prefixes["scored"]
    actual = fold.prefixes["next"].filter(tested)
    labels = Targets(run.classes).codes(actual)
    forecasts = likeliest(run.classes, run.probabilities).with_columns(
        actual_next_activity=actual,
        probability_of_actual=run.probabilities[np.arange(len(labels)), labels]
        * (labels >= 0)
        * 1.0,
        weight=1.0,
    )
    predictions = forecasts.select(
        case=fold.events[CASE].filter(tested),
        length=fold.prefixes["length"].filter(tested),
        activity=fold.events[ACTIVITY].filter(tested),
        actual=actual,
        predicted="next_activity",
        probability="probability",
        correct=pl.col("next_activity") == actual,
    )
    counts = {"n_test": predictions.height, "seen_share": _seen_share(fold, tested)}
    return predictions, score(forecasts) | counts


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
