import sys

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score

from casecast.errors import CasecastError
from casecast.features import guided
from casecast.features.clustering import fit_clusters
from casecast.features.clusters import Clustering, Clusters
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.logs.simulate import simulate
from casecast.settings import Splitting
from casecast.snapshots.splits import Fold, split_cases

KINDS = ["Clust6", "Guided6"]
NAMES = ["channel", "estimate", "finding", "org:resource", "weather"]


def fold_of(events):
    return Fold.of(events, split_cases(events, pl.Series([], dtype=pl.String), Splitting(), 0))


def cluster(fold, names, features, seed=0, clusterer="builtin"):
    """The clusters of the training cases, with a label for every event of the fold."""
    attributes, train = Attributes(names, names, []), fold.part("train")
    found = fit_clusters(train, attributes, FeatureSet.parse(features), seed, clusterer)
    labels = found.clusters.assign(fold.events)
    labels[(fold.prefixes["part"] == "train").to_numpy()] = found.labels
    return Clustering(found.clusters, labels)


def two_steps(second, **attributes):
    """Cases of an activity "a", which has the attributes, and one more."""
    cases = {CASE: [str(case) for case in range(len(second))]}
    steps = [
        pl.DataFrame(cases | attributes).with_columns(pl.lit("a").alias(ACTIVITY)),
        pl.DataFrame(cases | {ACTIVITY: second}),
    ]
    events = pl.concat(steps, how="diagonal").sort(CASE, maintain_order=True)
    return fold_of(events.with_columns(pl.lit(None, pl.Datetime).alias(TIME)))


def rows(fold, part):
    return ((fold.prefixes["part"] == part) & (fold.events[ACTIVITY] == "a")).to_numpy()


def accuracy_by_cluster(fold, labels, part):
    """Of answering what most often follows each cluster in training."""
    following, train = fold.prefixes["next"].to_numpy(), rows(fold, "train")
    answers = {}
    for label in set(labels[train]):
        seen = list(following[train & (labels == label)])
        answers[label] = max(sorted(set(seen)), key=seen.count)
    judged = rows(fold, part)
    return np.mean([answers.get(label) for label in labels[judged]] == following[judged])


@pytest.fixture(scope="module")
def fold():
    return fold_of(simulate(200, seed=0))


@pytest.mark.parametrize("clusterer", ["builtin", "pyclustering"])
def test_xmeans_recovers_planted_teams(clusterer):
    if clusterer == "pyclustering":
        pytest.importorskip(clusterer)
    teams = np.random.default_rng(0).integers(2, size=300)
    names = {name: [f"{name} {team}" for team in teams] for name in ("office", "role")}
    fold = two_steps(["b"] * 300, **names)
    found = cluster(fold, list(names), "Clust20", clusterer=clusterer)
    test = rows(fold, "test")
    assert adjusted_rand_score(fold.events["office"].to_numpy()[test], found.labels[test]) == 1
    assert found.clusters.count == 2


def test_pyclustering_is_asked_for_by_name_when_it_is_missing(fold, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyclustering.cluster.xmeans", None)
    with pytest.raises(CasecastError, match=r"casecast\[reference\]"):
        cluster(fold, NAMES, "Clust5", clusterer="pyclustering")


def test_xmeans_gives_each_event_the_nearest_mean_of_one_hot_rows(fold):
    found = cluster(fold, ["channel", "org:resource"], "Clust3")
    chosen = (fold.events[ACTIVITY] == "Check documents").to_numpy()
    train = chosen & (fold.prefixes["part"] == "train").to_numpy()
    one_hot = fold.events.select("channel", "org:resource").to_dummies().to_numpy()
    means = np.array([one_hot[train & (found.labels == k)].mean(axis=0) for k in range(3)])
    distances = ((one_hot[chosen, None] - means) ** 2).sum(axis=2)
    assert found.labels[chosen].tolist() == distances.argmin(axis=1).tolist()


@pytest.mark.parametrize("kind", ["Clust", "Guided"])
@pytest.mark.parametrize(("names", "limit", "count"), [(NAMES, 7, 7), (NAMES, 1, 1)])
def test_uses_as_many_clusters_as_allowed_and_no_more(fold, kind, names, limit, count):
    found = cluster(fold, names, f"{kind}{limit}")
    assert found.clusters.count == count
    assert set(found.labels) == set(range(count))


@pytest.mark.parametrize("features", KINDS)
@pytest.mark.parametrize("names", [[], ["empty"], ["empty number"]])
def test_nothing_to_tell_events_apart_gives_one_cluster(fold, features, names):
    empty = {"empty": pl.lit(None, pl.String), "empty number": pl.lit(None, pl.Float64)}
    found = cluster(Fold(fold.events.with_columns(**empty), fold.prefixes), names, features)
    assert found.clusters.count == 1
    assert set(found.labels) == {0}


@pytest.mark.parametrize("features", KINDS)
def test_an_unseen_value_counts_as_missing_and_an_unseen_activity_has_no_cluster(fold, features):
    assign = cluster(fold, NAMES, features).clusters.assign
    unseen = assign(fold.events.with_columns(finding=pl.lit("never seen")))
    missing = assign(fold.events.with_columns(finding=pl.lit(None, pl.String)))
    assert unseen.tolist() == missing.tolist() != assign(fold.events).tolist()
    assert set(assign(fold.events.with_columns(pl.lit("new").alias(ACTIVITY)))) == {-1}


@pytest.mark.parametrize("features", KINDS)
def test_depends_on_the_seed_and_the_training_cases_alone(fold, features, tmp_path):
    held_out = fold.prefixes["part"] != "train"
    changed = Fold(
        fold.events.with_columns(
            finding=pl.when(held_out).then(pl.lit("new")).otherwise("finding"),
            estimate=pl.when(held_out).then(1e9).otherwise("estimate"),
        ),
        fold.prefixes.with_columns(next=pl.when(held_out).then(pl.lit("new")).otherwise("next")),
    )

    def saved(fold, seed):
        cluster(fold, NAMES, features, seed).clusters.save(tmp_path / "clusters")
        return (tmp_path / "clusters").read_bytes()

    assert saved(fold, 0) == saved(changed, 0) != saved(fold, 1)


@pytest.mark.parametrize("features", KINDS)
def test_saved_clusters_label_one_case_as_the_fold_did(fold, features, tmp_path):
    found = cluster(fold, NAMES, features)
    found.save(tmp_path / "clustering")
    assert Clustering.load(tmp_path / "clustering").labels.tolist() == found.labels.tolist()
    for case in fold.part("test").events[CASE].unique(maintain_order=True)[:10]:
        chosen = fold.events[CASE] == case
        alone = Clusters.load(tmp_path / "clustering").assign(fold.events.filter(chosen))
        assert alone.tolist() == found.labels[chosen.to_numpy()].tolist()


def test_guided_clusters_mean_the_same_in_training_and_test():
    clerks = np.random.default_rng(0).integers(40, size=2000)
    fold = two_steps(["bcd"[clerk % 3] for clerk in clerks], clerk=clerks.astype(str))
    assert accuracy_by_cluster(fold, cluster(fold, ["clerk"], "Guided3").labels, "test") == 1


def test_guided_clusters_find_a_threshold_in_a_number():
    amounts = np.random.default_rng(0).random(2000)
    fold = two_steps(np.where(amounts > 0.5, "b", "c"), amount=amounts)
    assert accuracy_by_cluster(fold, cluster(fold, ["amount"], "Guided2").labels, "test") > 0.95


@pytest.fixture(scope="module")
def noise():
    random = np.random.default_rng(0)
    values = {name: random.integers(1000, size=2000).astype(str) for name in "xyz"}
    return two_steps(random.choice(["b", "c"], 2000), **values)


def test_noise_gets_one_guided_cluster(noise):
    assert cluster(noise, list("xyz"), "Guided4").clusters.count == 1


def test_guided_clusters_of_noise_do_not_hold_their_own_labels(noise, monkeypatch):
    monkeypatch.setattr(guided, "EVIDENCE", -np.inf)
    fold, found = noise, cluster(noise, list("xyz"), "Guided4")
    in_sample = found.clusters.assign(fold.events)
    assert accuracy_by_cluster(fold, in_sample, "train") > 0.8
    assert accuracy_by_cluster(fold, found.labels, "train") < 0.56
    assert accuracy_by_cluster(fold, found.labels, "test") < 0.56


def test_guided_clusters_hold_out_whole_cases():
    """Each case repeats one step under its own ticket, so only its other events give it away."""
    followers = np.random.default_rng(0).choice(["b", "c"], 400)
    steps = [
        (str(case), activity, None, str(case))
        for case, follower in enumerate(followers)
        for activity in ["a", follower] * 6
    ]
    fold = fold_of(pl.DataFrame(steps, [CASE, ACTIVITY, TIME, "ticket"], orient="row"))
    assert accuracy_by_cluster(fold, cluster(fold, ["ticket"], "Guided2").labels, "train") < 0.65


def test_the_regression_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    values = random.integers(8, size=1500)
    answers = (values + random.integers(2, size=1500)) % 3
    one_hot = np.eye(8)[values]
    rows = sparse.csr_array(np.column_stack([one_hot, np.ones(1500)]))
    taught = np.array([np.ones(1500, bool), np.arange(1500) < 200])
    for chosen, weights in zip(
        taught, guided.regress(rows, np.eye(3)[answers], taught), strict=True
    ):
        odds = np.exp(rows @ weights)
        peer = LogisticRegression(alpha=guided.PENALTY).fit(one_hot[chosen], answers[chosen])
        expected = peer.predict_proba(one_hot)
        np.testing.assert_allclose(odds / odds.sum(axis=1, keepdims=True), expected, atol=0.01)
