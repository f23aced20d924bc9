import numpy as np
import pytest
from scipy import special, stats

from casecast.snapshots.survival import SurvivalCurves, TimeBins

HOUR = 3600


def test_a_running_case_has_labels_only_for_the_bins_it_has_outlasted():
    labels = TimeBins([1, 10, 100]).labels(
        np.array([0, 5, 100, 20, 70, np.nan]), np.array([1, 1, 1, 0, 0, 1], bool), np.zeros(6)
    )
    assert labels.tolist() == [
        [1, -1, -1],
        [0, 1, -1],
        [0, 0, 1],
        [0, 0, -1],
        [0, 0, 0],
        [-1, -1, -1],
    ]


@pytest.mark.parametrize("idle", [0, 5 * HOUR, 20 * HOUR])
def test_censored_and_truncated_durations_give_the_true_quantiles_after_any_idle_time(idle):
    random, truth = np.random.default_rng(0), stats.lognorm(0.8, scale=10 * HOUR)
    durations, watched = truth.rvs(200_000, random), random.uniform(0, 100 * HOUR, 200_000)
    delay = np.maximum(watched - 60 * HOUR, 0)
    logged = durations > delay
    seen = np.minimum(durations, watched)[logged]
    bins = TimeBins.fit(seen)
    labels = bins.labels(seen, (durations <= watched)[logged], delay[logged])
    logits = special.logit((labels == 1).sum(axis=0) / (labels >= 0).sum(axis=0))
    shares = np.array([0.1, 0.5, 0.9])
    expected = truth.isf(truth.sf(idle) * (1 - shares)) - idle
    (found,) = SurvivalCurves(bins, logits[None], np.array([idle])).quantiles(shares[None])
    np.testing.assert_allclose(found, expected, rtol=0.07)


def test_a_case_idle_for_longer_than_any_before_is_still_due_later():
    found = SurvivalCurves(TimeBins([1, 10]), np.zeros((1, 2)), np.array([1e6])).quantiles(
        np.array([[0.1, 0.9]])
    )
    assert 0 < found[0, 0] < found[0, 1] < np.inf
