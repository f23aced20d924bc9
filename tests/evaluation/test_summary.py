import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_ind

from casecast.evaluation.significance import significance
from casecast.evaluation.summary import recommend, summarise

OTHER_FIGURES = ("top3_accuracy", "macro_f1", "log_loss", "calibration_error", "seen_share")


def fits(features, accuracy, validation=None, width=10, seconds=None, model="gru", log="a"):
    return pl.DataFrame(
        {
            "log": log,
            "model": model,
            "features": features,
            "fold": range(len(accuracy)),
            "accuracy": accuracy,
            "validation_accuracy": validation or accuracy,
            "input_width": width,
            "train_seconds": seconds or [1.0] * len(accuracy),
            "predict_seconds": 0.5,
            "n_test": 100,
        }
        | dict.fromkeys(OTHER_FIGURES, 0.5)
    )


def test_a_row_has_means_and_sample_standard_deviations():
    row = summarise(fits("Raw", [0.6, 0.7, 0.8], seconds=[1.0, 3.0, 5.0])).row(0, named=True)
    expected = {"accuracy": 0.7, "accuracy_std": 0.1, "train_seconds": 3, "train_seconds_std": 2}
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert (row["n_test"], row["folds"]) == (300, 3)


def test_each_log_has_one_best_row_which_is_the_narrowest_of_equals():
    runs = [fits("Raw", [0.7], width=99), fits("None", [0.7]), fits("None", [0.1], log="b")]
    assert summarise(pl.concat(runs))["best"].to_list() == [False, True, True]


def test_the_network_to_use_is_picked_on_validation_cases_and_is_no_baseline():
    runs = [
        fits("Raw", [0.9], [0.6]),
        fits("Clust20", [0.5], [0.7]),
        fits("Full", [0.9], [0.9], model="boosting"),
    ]
    best = summarise(pl.concat(runs)).filter("best_on_validation")["features"].item()
    assert best == recommend(pl.concat(runs)) == "Clust20"


@pytest.mark.parametrize(
    ("validation", "seconds", "expected"),
    [
        ([0.797, 0.797, 0.797], 2.0, "Clust20"),
        ([0.790, 0.790, 0.790], 1.0, "Raw"),
        ([0.750, 0.790, 0.830], 1.0, "Clust20"),
        ([0.797, 0.797, 0.797], 60.0, "Raw"),
    ],
    ids=["close", "behind", "behind within noise", "close but slower"],
)
def test_a_narrower_feature_set_is_recommended_if_it_is_as_good(validation, seconds, expected):
    narrow = fits("Clust20", [0.1] * 3, validation, seconds=[seconds] * 3)
    assert recommend(pl.concat([fits("Raw", [0.8] * 3, width=900), narrow])) == expected


def test_accuracy_is_not_given_up_for_a_few_inputs():
    near = fits("None", [0.1] * 3, [0.797] * 3, width=24)
    assert recommend(pl.concat([fits("Raw", [0.8] * 3, width=27), near])) == "Raw"


def test_the_three_t_tests_take_the_most_accurate_limit_and_equal_scipys():
    random = np.random.default_rng(0)
    means = {"None": 0.6, "Clust20": 0.65, "Clust40": 0.7, "Raw": 0.72, "Both20": 0.721}
    runs = {
        name: fits(name, list(random.normal(mean, 0.005, 3)), seconds=list(random.random(3) + mean))
        for name, mean in means.items()
    }
    baseline = fits("None", [0.1, 0.2, 0.3], model="ngram")
    tests = significance(pl.concat([baseline, *runs.values()]))
    assert tests.select("higher", "lower", "measure").rows() == [
        ("Both20", "Raw", "accuracy"),
        ("Clust40", "None", "accuracy"),
        ("Raw", "Clust40", "train_seconds"),
    ]
    for test in tests.iter_rows(named=True):
        samples = (runs[test[side]][test["measure"]] for side in ("higher", "lower"))
        t, p = ttest_ind(*samples, equal_var=True, alternative="greater")
        assert (test["t"], test["p"]) == pytest.approx((t, p))
    assert tests["verdict"].to_list() == ["not rejected", "rejected", "not rejected"]


@pytest.mark.parametrize(
    ("accuracy", "reason"),
    [([0.7], "at least two folds"), ([0.7, 0.7, 0.7], "do not vary")],
)
def test_what_cannot_be_tested_has_a_reason_and_no_p(accuracy, reason):
    tests = significance(pl.concat([fits("None", accuracy), fits("Clust20", accuracy)]))
    assert tests.select("verdict", "t", "p").rows() == [("not tested", None, None)] * 3
    assert "no Raw feature set" in tests["reason"][0]
    assert reason in tests["reason"][1]
