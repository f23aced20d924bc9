"""Nothing learned sees test cases or a prefix's future, and accuracy is no more than it can be."""

import numpy as np
import polars as pl
import pytest

from casecast.evaluation.runs import predict_scored, run_learner, score_run
from casecast.features.selection import Attributes, select_attributes
from casecast.learners.base import TrainingData
from casecast.learners.network import NetworkPredictor
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.logs.simulate import LAST_ACTIVITY, best_accuracy, simulate
from casecast.settings import Completion, Fitting, Selection, Splitting
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold, split_cases
from casecast.snapshots.targets import Targets

QUICK = Fitting(training={"epochs": 2, "hidden": 8, "validations": 2}, device="cpu")
EVERY_KIND = ["Both5", "Guided5", "Full"]


def fold_of(events):
    running = Snapshot.of(events, Completion(end_activities=[LAST_ACTIVITY])).running
    return Fold.of(events, split_cases(events, running, Splitting(), 0))


def fit(fold, attributes, name, learning=QUICK):
    targets, settings = (
        Targets.next_activity(fold.part("train")),
        learning.model_copy(update={"features": name}),
    )
    # Test cases are handed over too, to show that they are not looked at.
    return run_learner(
        NetworkPredictor, TrainingData(fold, targets, attributes, settings), fold.part("test")
    )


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
    test, (*_, predictor) = study[0].part("test"), fitted
    later = test.prefixes["length"] > 3

    def predictions(events):
        return predict_scored(predictor, Fold(events, test.prefixes))

    before, after = predictions(test.events), predictions(scrambled(test.events, later))
    changed = np.abs(before - after).max(axis=1) > 1e-6
    later = later.filter(test.prefixes["scored"]).to_numpy()
    assert not changed[~later].any()
    assert changed[later].mean() > 0.9


def test_changing_test_cases_changes_nothing_that_is_fitted(study, fitted, tmp_path):
    (fold, attributes), (name, _, predictor) = study, fitted
    testing = fold.prefixes["part"] == "test"
    prefixes = fold.prefixes.with_columns(next=pl.when(testing).then(pl.lit("?")).otherwise("next"))
    events = scrambled(fold.events, testing).with_columns(
        pl.when(testing).then(pl.lit("new")).otherwise(c).alias(c) for c in (ACTIVITY, "finding")
    )
    saved = []
    for each in (predictor, fit(Fold(events, prefixes), attributes, name)[1]):
        each.save(tmp_path)
        saved.append({path.name: path.read_bytes() for path in tmp_path.iterdir()})
    assert saved[0] == saved[1]


def test_the_seed_decides_the_results(study, fitted):
    name, first, _ = fitted
    again, other = (fit(*study, name, QUICK.model_copy(update={"seed": s}))[0] for s in (0, 1))
    assert np.array_equal(again.probabilities, first.probabilities)
    assert not np.array_equal(other.probabilities, first.probabilities)


def accuracies(events):
    fold = fold_of(events)
    attributes = Attributes.of(select_attributes(Snapshot.of(events), Selection(), 0.04))

    def accuracy(name, seed):
        return score_run(fold, fit(fold, attributes, name, Fitting(seed=seed))[0])[1]["accuracy"]

    names = ("None", "Guided20", "Full")
    return {name: np.mean([accuracy(name, seed) for seed in range(3)]) for name in names}


def test_attributes_help_up_to_the_known_ceiling_and_no_further():
    events = simulate(800, 5)
    found, ceiling = accuracies(events), best_accuracy(events)
    chance = 3 * np.sqrt(ceiling * (1 - ceiling) / (events.height / 3))
    assert found["None"] < ceiling - 0.08
    assert [found["Guided20"], found["Full"]] == pytest.approx([ceiling] * 2, abs=chance)


def test_attributes_that_are_pure_noise_gain_nothing():
    found = accuracies(simulate(800, 5, noise=True))
    assert max(found["Guided20"], found["Full"]) < found["None"] + 0.01
