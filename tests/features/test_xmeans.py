import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from casecast.features import pyclustering_xmeans
from casecast.features.xmeans import Points, bic, kmeans, xmeans


def rng(seed=0):
    return np.random.default_rng(seed)


def once_each(rows):
    return Points.dense(np.array(rows, float), np.ones(len(rows)))


def blobs(count, seed, width=6):
    random = rng(seed)
    planted = np.repeat(np.arange(count), 60)
    centres = random.uniform(-30, 30, (count, width))
    return centres[planted] + random.standard_normal((len(planted), width)), planted


@pytest.mark.parametrize("count", [1, 2, 3, 5, 9])
@pytest.mark.parametrize("seed", range(3))
def test_recovers_planted_clusters_and_their_number(count, seed):
    rows, planted = blobs(count, seed)
    points = once_each(rows)
    centres = xmeans(points, 20, rng(seed))
    assert len(centres) == count
    assert adjusted_rand_score(planted, points.nearest(centres)) == 1


def test_recovers_planted_clusters_of_one_hot_rows():
    random = rng()
    planted = random.integers(4, size=2000)
    values = np.where(random.random((2000, 8)) < 0.05, random.integers(4, size=(2000, 8)), -1)
    columns = np.where(values < 0, planted[:, None], values) + 4 * np.arange(8)
    points = Points(columns, np.ones(columns.shape), np.ones(2000), 32)
    assert adjusted_rand_score(planted, points.nearest(xmeans(points, 4, random))) > 0.99


def test_separates_equally_common_values_although_no_single_split_pays():
    points = Points.dense(np.eye(10), np.full(10, 50.0))
    assert len(set(points.nearest(xmeans(points, 20, rng())))) == 10


def test_a_weight_counts_as_that_many_equal_points():
    rows, _ = blobs(6, seed=1)
    counts = rng().integers(1, 5, len(rows))
    weighted = xmeans(Points.dense(rows, counts.astype(float)), 4, rng())
    repeated = xmeans(once_each(np.repeat(rows, counts, axis=0)), 4, rng())
    np.testing.assert_allclose(weighted, repeated)


@pytest.mark.parametrize(
    ("rows", "limit", "centre"),
    [([[1, 0]] * 5, 20, [1, 0]), ([[0, 1]], 20, [0, 1]), ([[1, 0], [0, 1]] * 4, 1, [0.5, 0.5])],
    ids=["duplicates", "one row", "limit of one"],
)
def test_gives_the_mean_when_there_is_one_cluster_to_find(rows, limit, centre):
    assert xmeans(once_each(rows), limit, rng()).tolist() == [centre]


@given(
    rows=st.lists(st.lists(st.integers(0, 2), min_size=3, max_size=3), min_size=1, max_size=40),
    limit=st.integers(1, 12),
)
def test_never_exceeds_the_limit_and_leaves_no_cluster_empty(rows, limit):
    points = once_each(rows)
    centres = xmeans(points, limit, rng())
    assert len(centres) <= min(limit, len({tuple(row) for row in rows}))
    assert set(points.nearest(centres)) == set(range(len(centres)))


def test_bic_is_the_gaussian_likelihood_less_the_price_of_the_parameters():
    rows, planted = blobs(2, seed=0, width=3)
    found = once_each(rows).partition(planted, 2)
    residuals = rows - np.array([rows[:60].mean(axis=0), rows[60:].mean(axis=0)])[planted]
    variance = (residuals**2).sum() / (3 * (120 - 2))
    likelihood = (multivariate_normal(np.zeros(3), variance).logpdf(residuals) + np.log(0.5)).sum()
    parameters = 1 + 2 * 3 + 1
    expected = likelihood - parameters / 2 * np.log(120)
    assert bic(found.sizes, found.errors, 3) == pytest.approx(expected)


def test_kmeans_is_about_as_tight_as_scikit_learns():
    rows = rng().dirichlet(np.ones(4), 2000) ** 0.5
    points = once_each(rows)
    centres = kmeans(points, 20, rng())
    error = ((rows - centres[points.nearest(centres)]) ** 2).sum()
    assert len(centres) == 20
    assert error < 1.1 * KMeans(20, random_state=0).fit(rows).inertia_


def test_pyclustering_agrees_on_planted_clusters():
    pytest.importorskip("pyclustering")
    points = once_each(blobs(4, seed=0)[0])
    ours, theirs = (run(points, 4, rng()) for run in (xmeans, pyclustering_xmeans.xmeans))
    assert adjusted_rand_score(points.nearest(ours), points.nearest(theirs)) == 1
