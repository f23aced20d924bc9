import numpy as np
import polars as pl
import pytest
from scipy.stats import bootstrap

from casecast.evaluation.resampling import paired_difference


def predictions(sizes, correct, fold=0):
    cases = pl.DataFrame({"case": np.repeat(np.arange(len(sizes)), sizes), "correct": correct})
    return cases.with_columns(length=pl.row_index().over("case"), fold=fold)


def test_the_interval_is_that_of_scipys_bootstrap_over_cases():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 20, 300)
    # Whole cases are right or wrong, so resampling single prefixes would be far too sure.
    first, second = random.random(300) < 0.7, random.random(300) < 0.5
    found = paired_difference(
        *(predictions(sizes, np.repeat(x, sizes)) for x in (first, second)), 0
    )
    gains = sizes * (first.astype(int) - second)
    expected = bootstrap(
        (gains, sizes),
        lambda gain, size, axis: gain.sum(axis) / size.sum(axis),
        paired=True,
        method="percentile",
        rng=1,
    )
    assert found.estimate == pytest.approx(gains.sum() / sizes.sum())
    assert found.interval == pytest.approx(tuple(expected.confidence_interval), abs=0.008)
    assert found.beyond_noise


def test_equal_models_are_called_different_about_one_time_in_twenty():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 6, 100)

    def guesses():
        return predictions(sizes, np.repeat(random.random(100) < 0.6, sizes))

    alarms = sum(paired_difference(guesses(), guesses(), seed).beyond_noise for seed in range(200))
    assert 3 <= alarms <= 20


def test_folds_count_equally_as_in_the_summary():
    first = pl.concat([predictions([1] * 10, True), predictions([1] * 30, False, fold=1)])
    assert paired_difference(first, first.with_columns(correct=False), 0).estimate == 0.5


def test_a_handful_of_cases_proves_nothing():
    found = paired_difference(predictions([50] * 3, True), predictions([50] * 3, False), 0)
    assert (found.estimate, found.interval, found.beyond_noise) == (1, None, False)
