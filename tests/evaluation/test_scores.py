import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from casecast.evaluation.runs import Run, score_run
from casecast.evaluation.scores import LEAST_PROBABILITY, score
from casecast.logs.schema import ACTIVITY, CASE
from casecast.snapshots.splits import Fold


def fold_of(**parts):
    """Each case is a string of activities, whose last is only an answer."""
    cases = [(part, case) for part, listed in parts.items() for case in listed]
    table = pl.DataFrame(
        {CASE: str(number), ACTIVITY: case[length - 1], "length": length, "next": case[length]}
        | {"part": part, "scored": True}
        for number, (part, case) in enumerate(cases)
        for length in range(1, len(case))
    )
    return Fold(table.select(CASE, ACTIVITY), table.drop(CASE, ACTIVITY))


def run_of(classes, probabilities):
    return Run(list(classes), np.array(probabilities), 0.0, 0, 0.0, 0.0)


def test_figures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    classes, actual = list("abcdef"), random.choice(list("abcde"), 300)
    chances = random.dirichlet(np.ones(6), 300)
    predicted = np.array(classes)[chances.argmax(axis=1)]
    _, figures = score_run(
        fold_of(test=[f"x{answer}" for answer in actual]), run_of(classes, chances)
    )
    expected = {
        "accuracy": metrics.accuracy_score(actual, predicted),
        "top3_accuracy": metrics.top_k_accuracy_score(actual, chances, k=3, labels=classes),
        "macro_f1": metrics.f1_score(actual, predicted, average="macro"),
        "log_loss": metrics.log_loss(actual, chances, labels=classes),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)


def test_predictions_name_the_scored_test_prefixes():
    fold = fold_of(train=["ab"], test=["abab"])
    fold = Fold(fold.events, fold.prefixes.with_columns(scored=pl.col("length") > 1))
    predictions, figures = score_run(fold, run_of("ab", [[0.75, 0.25], [0.5, 0.5]]))
    assert predictions.rows() == [
        ("1", 2, "b", "a", "a", 0.75, True),
        ("1", 3, "a", "b", "a", 0.5, False),
    ]
    assert figures["n_test"] == 2


def test_an_answer_that_training_never_saw_is_a_miss_with_a_finite_loss():
    _, figures = score_run(fold_of(test=["az"]), run_of("ab", [[1.0, 0.0]]))
    assert figures["accuracy"] == figures["top3_accuracy"] == figures["macro_f1"] == 0
    assert figures["log_loss"] == pytest.approx(-np.log(LEAST_PROBABILITY))


def test_ties_do_not_put_more_than_three_answers_in_the_top_three():
    fold = fold_of(test=["xa", "xb", "xc", "xd", "xe"])
    assert score_run(fold, run_of("abcde", np.full((5, 5), 0.2)))[1]["top3_accuracy"] == 3 / 5


def test_calibration_error_weighs_each_bins_gap_by_its_size():
    chances = [[0.65, 0.35]] * 3 + [[1.0, 0.0]]
    _, figures = score_run(fold_of(test=["xa", "xb", "xb", "xa"]), run_of("ab", chances))
    assert figures["calibration_error"] == pytest.approx(3 / 4 * (0.65 - 1 / 3))


def test_seen_share_counts_prefixes_that_begin_a_training_case():
    fold = fold_of(train=["abcx"], validation=["bax"], test=["abdx", "bax"])
    # Of a, ab, abd, b and ba, training holds the first two.
    assert score_run(fold, run_of("x", np.ones((5, 1))))[1]["seen_share"] == 2 / 5


def test_a_rows_weight_counts_as_that_many_rows():
    random = np.random.default_rng(0)
    days, weights = random.random((2, 200)) * 10, random.integers(1, 4, 200)
    guess, actual = random.choice(list("abc"), (2, 200))
    chances, occurred = random.integers(0, 5, 200) / 4, random.random(200) < 0.3
    table = pl.DataFrame(
        {"next_activity": guess, "actual_next_activity": actual, "probability": chances}
        | {"remaining_days": days[0], "actual_remaining_days": days[1], "weight": weights}
        | {"chance_x": chances, "occurred_x": occurred}
    )
    expected = {
        "accuracy": metrics.accuracy_score(actual, guess, sample_weight=weights),
        "macro_f1": metrics.f1_score(actual, guess, average="macro", sample_weight=weights),
        "remaining_time_error": metrics.mean_absolute_error(*days, sample_weight=weights),
        "auc_x": metrics.roc_auc_score(occurred, chances, sample_weight=weights),
    }
    assert {name: score(table)[name] for name in expected} == pytest.approx(expected)


def test_continuations_and_intervals_are_scored_as_by_hand():
    table = pl.DataFrame(
        {
            "continuation": [list("abcd"), list("ab")],
            "actual_continuation": [list("acbd"), list("ab")],
            "remaining_days_low": [1, 1],
            "remaining_days_high": [3, 3],
            "actual_remaining_days": [3, 4],
            "weight": [3, 1],
        }
    ).with_columns(next_activity=pl.lit("a"), actual_next_activity=pl.lit("a"), probability=1.0)
    figures = score(table)
    assert (figures["similarity"], figures["coverage"]) == ((3 * 0.75 + 1) / 4, 0.75)
    assert "remaining_time_error" not in figures
