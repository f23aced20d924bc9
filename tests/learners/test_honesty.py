"""Nothing learned sees test cases or a prefix's future, and accuracy is no more than it can be."""

import numpy as np
import polars as pl
import pytest

from casecast.evaluation.scores import score
from casecast.features.clustering import fit_clusters
from casecast.features.encoding import fit_encoder
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes, select_attributes
from casecast.features.tensors import build_tensors, label_inputs
from casecast.learners.network import predict, train_gru
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.logs.simulate import LAST_ACTIVITY, best_accuracy, simulate
from casecast.settings import Learning, Selection, Splitting
from casecast.snapshots.running import fit_end_rule, running_cases
from casecast.snapshots.splits import Fold, split_cases

QUICK = Learning(training={"epochs": 2, "hidden": 8, "validations": 2}, device="cpu")
EVERY_KIND = ["Both5", "Guided5", "Full"]


def fold_of(events):
    running = running_cases(events, fit_end_rule(events, [LAST_ACTIVITY]))
    return Fold.of(events, split_cases(events, running, Splitting(), 0))


def fit(fold, attributes, name, learning=QUICK):
    features, clusters, labels = FeatureSet.parse(name), None, None
    if features.clusters:
        clustering = fit_clusters(fold, attributes, features, 0)
        clusters, labels = clustering.clusters, clustering.labels
    encoder = fit_encoder(fold.part("train"), features, attributes, clusters)
    return clusters, encoder, *train_gru(build_tensors(fold, encoder, labels), learning)


def scrambled(events, rows):
    """The marked rows with other activities, attribute values and times."""
    changed = {
        name: pl.when(rows).then(pl.col(name).shuffle(seed=number)).otherwise(name)
        for number, name in enumerate(events.columns)
        if name != CASE
    }
    return events.with_columns(**changed)


@pytest.fixture(scope="module")
def study():
    events = simulate(150, 3).with_columns(
        due=pl.col(TIME).dt.offset_by("1mo"), **{"case:size": pl.col(CASE).rle_id() % 5 * 1.0}
    )
    names = ["channel", "finding", "org:resource"]
    return fold_of(events), Attributes(names, [*names, "estimate", "due"], ["case:size"])


@pytest.fixture(scope="module", params=EVERY_KIND)
def fitted(request, study):
    return request.param, *fit(*study, request.param)


def test_changing_later_events_changes_no_earlier_prediction(study, fitted):
    test, (_, clusters, encoder, _, network) = study[0].part("test"), fitted
    later = test.prefixes["length"] > 3

    def predictions(events):
        inputs = encoder.encode(events, clusters and clusters.assign(events))
        return predict(network, label_inputs(inputs, test.prefixes, encoder.classes))

    before, after = predictions(test.events), predictions(scrambled(test.events, later))
    changed = np.abs(before - after).max(axis=1) > 1e-6
    later = later.filter(test.prefixes["scored"]).to_numpy()
    assert not changed[~later].any()
    assert changed[later].mean() > 0.9


def test_changing_test_cases_changes_nothing_that_is_fitted(study, fitted, tmp_path):
    (fold, attributes), (name, clusters, encoder, _, network) = study, fitted
    testing = fold.prefixes["part"] == "test"
    prefixes = fold.prefixes.with_columns(next=pl.when(testing).then(pl.lit("?")).otherwise("next"))
    events = scrambled(fold.events, testing).with_columns(
        pl.when(testing).then(pl.lit("new")).otherwise(c).alias(c) for c in (ACTIVITY, "finding")
    )
    other_clusters, other_encoder, _, other = fit(Fold(events, prefixes), attributes, name)
    assert other_encoder == encoder
    np.testing.assert_equal(
        *({k: np.array(v) for k, v in n.parameters.items()} for n in (other, network))
    )
    if clusters:
        clusters.save(tmp_path / "one")
        other_clusters.save(tmp_path / "other")
        assert (tmp_path / "one").read_bytes() == (tmp_path / "other").read_bytes()


def test_the_seed_decides_the_results(study, fitted):
    name, _, _, first, _ = fitted
    again, other = (fit(*study, name, QUICK.model_copy(update={"seed": s}))[2] for s in (0, 1))
    assert np.array_equal(again.probabilities, first.probabilities)
    assert not np.array_equal(other.probabilities, first.probabilities)


def accuracies(events):
    fold = fold_of(events)
    attributes = Attributes.of(select_attributes(events, Selection(), 0.04))
    fits = {
        name: fit(fold, attributes, name, Learning())[2] for name in ("None", "Guided20", "Full")
    }
    return {name: score(fold, found)[1]["accuracy"] for name, found in fits.items()}


def test_attributes_help_up_to_the_known_ceiling_and_no_further():
    events = simulate(800, 5)
    found, ceiling = accuracies(events), best_accuracy(events)
    chance = 3 * np.sqrt(ceiling * (1 - ceiling) / (events.height / 3))
    assert found["None"] < ceiling - 0.08
    assert [found["Guided20"], found["Full"]] == pytest.approx([ceiling] * 2, abs=chance)


def test_attributes_that_are_pure_noise_gain_nothing():
    found = accuracies(simulate(800, 5, noise=True))
    assert max(found["Guided20"], found["Full"]) < found["None"] + 0.01
