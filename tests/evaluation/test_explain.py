import numpy as np
import polars as pl
import pytest

from casecast.evaluation import explain
from casecast.evaluation.profiles import cluster_profiles
from casecast.features.clustering import fit_clusters
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes
from casecast.learners.base import TrainingData
from casecast.learners.network import NetworkPredictor
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, TIME
from casecast.settings import Fitting, Splitting, Training
from casecast.snapshots.splits import Fold, split_cases
from casecast.snapshots.targets import Targets


@pytest.fixture(scope="module")
def fold():
    """Four events a case: `route` decides the second, and the case's `tier` the fourth."""
    random = np.random.default_rng(0)
    rows = []
    for case in range(900):
        route, tier = random.choice(["left", "right"]), random.choice(["gold", "tin"])
        for activity in ("Open", f"Go {route}", "Check", f"Pay {tier}"):
            said = route if activity == "Open" else None
            amount = random.integers(100) + (1000.0 if said == "left" else 0.0)
            rows.append((str(case), activity, said, amount, str(random.integers(3)), tier))
    names = [CASE, ACTIVITY, "route", "amount", "noise", "case:tier"]
    events = pl.DataFrame(rows, names, orient="row").with_columns(
        pl.lit(None, pl.Datetime("us", "UTC")).alias(TIME), pl.lit(0).alias(OFFSET)
    )
    return Fold.of(events, split_cases(events, pl.Series([], dtype=pl.String), Splitting(), 0))


def clustered(fold, name, attributes):
    return fit_clusters(fold.part("train"), attributes, FeatureSet.parse(name), 0)


def worth_under(fold, name):
    attributes = Attributes(["route", "noise"], ["route", "noise"], ["case:tier"])
    settings = Fitting(features=name, recipe="paper", training=Training(hidden=16, validations=5))
    data = TrainingData(fold, Targets.next_activity(fold.part("train")), attributes, settings)
    return explain.attribute_worth(fold, NetworkPredictor.fit(data), 0)


@pytest.mark.parametrize(
    ("features", "deciding"), [("Full", ["route", "case:tier"]), ("Guided4", ["route"])]
)
def test_an_attribute_is_worth_the_decisions_that_it_settles(fold, features, deciding):
    worth = worth_under(fold, features)
    # One prediction in four becomes a coin toss.
    expected = dict.fromkeys(deciding, 1 / 8) | {"noise": 0}
    assert dict(worth.select("attribute", "worth").rows()) == pytest.approx(expected, abs=0.025)
    assert set(worth.filter(pl.col("low") > 0)["attribute"]) == set(deciding)


def test_the_cost_of_weighing_attributes_is_bounded(fold, monkeypatch):
    passed, predict = [], explain.predict_scored
    monkeypatch.setattr(explain, "BUDGET", 400)
    monkeypatch.setattr(
        explain,
        "predict_scored",
        lambda net, part: passed.append(len(part.events)) or predict(net, part),
    )
    worth_under(fold, "Full")
    assert sum(passed) == 400


def test_clusters_that_differ_only_in_noise_are_told_together(fold):
    clusters = clustered(fold, "Clust6", Attributes(["route", "noise"], [], [])).clusters
    profiles = cluster_profiles(fold, clusters, "Clust6").filter(activity="Open")
    routes = fold.part("test").events["route"].drop_nulls()
    assert profiles["clusters"].to_list() == [3, 3]
    for cluster in profiles.iter_rows(named=True):
        (telling,) = cluster["telling"]
        share = (routes == telling["value"]).mean()
        assert (telling["attribute"], telling["share"]) == ("route", 1)
        assert (cluster["share"], telling["overall"]) == pytest.approx((share, share))
        assert cluster["follows"] == [{"next": f"Go {telling['value']}", "share": 1}]


def test_a_quantity_is_told_by_its_range(fold):
    clusters = clustered(fold, "Guided2", Attributes([], ["amount"], [])).clusters
    profiles = cluster_profiles(fold, clusters, "Guided2").filter(activity="Open")
    lowest = {
        cluster["follows"][0]["next"]: float(cluster["telling"][0]["value"].split(" to ")[0])
        for cluster in profiles.iter_rows(named=True)
    }
    assert lowest["Go right"] < 100 < 1000 <= lowest["Go left"]
