from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from casecast.features.clustering import fit_clusters
from casecast.features.encoding import Encoder, Quantity, fit_encoder
from casecast.features.event_features import event_features
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes
from casecast.features.tensors import Tensors, build_tensors, write_dense
from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, TIME
from casecast.settings import Splitting
from casecast.snapshots.splits import Fold, split_cases
from casecast.snapshots.targets import Targets

FOOD = Attributes(["food"], ["food"], [])


def training_fold(events):
    prefixes = events.select(
        case=pl.col(CASE).rle_id(),
        part=pl.lit("train"),
        next=pl.lit(END),
        scored=True,
    )
    return Fold(events, prefixes)


def dense(encoder, events, labels=None):
    inputs = encoder.encode(events, labels)
    return (np.eye(encoder.width)[inputs.columns] * inputs.weights[..., None]).sum(axis=1)


@pytest.fixture
def meals():
    activities = ["eat", "drink", "eat", "eat", "drink"]
    food = ["salad", "water", "pizza", "pizza", "soda"]
    return training_fold(pl.DataFrame({CASE: "1", ACTIVITY: activities, "food": food}))


def test_table_3_of_the_paper():
    fold = training_fold(pl.DataFrame({CASE: "1", ACTIVITY: list("abcd")}))
    encoder = fit_encoder(fold, FeatureSet.parse("None"), FOOD, None)
    assert (encoder.encode(fold.events).columns[:, 0] + 1).tolist() == [1, 2, 3, 4]
    assert dense(encoder, fold.events).tolist() == np.eye(4).tolist()


def test_table_2_of_the_paper(meals):
    features = FeatureSet.parse("Both2")
    # X-means needs more than five events before it splits a cluster.
    many = training_fold(pl.concat([meals.events] * 20))
    encoder = fit_encoder(meals, features, FOOD, fit_clusters(many, FOOD, features, 0).clusters)
    names = [value for field in encoder.fields.values() for value in field.vocabulary.values]
    headings = ["eat", "drink", "salad", "pizza", "water", "soda", "0", "1"]
    as_printed = [names.index(name) for name in headings]
    assert dense(encoder, meals.events, np.array([0, 0, 1, 1, 1]))[:, as_printed].tolist() == [
        [1, 0, 1, 0, 0, 0, 1, 0],
        [0, 1, 0, 0, 1, 0, 1, 0],
        [1, 0, 0, 1, 0, 0, 0, 1],
        [1, 0, 0, 1, 0, 0, 0, 1],
        [0, 1, 0, 0, 0, 1, 0, 1],
    ]


def test_unseen_activities_and_values_are_ignored(meals):
    encoder = fit_encoder(meals, FeatureSet.parse("Raw"), FOOD, None)
    new = pl.DataFrame({ACTIVITY: ["sleep", "eat", "sleep"], "food": ["pizza", "soup", None]})
    assert dense(encoder, new).sum(axis=1).tolist() == [1, 1, 0]


def test_a_number_is_shared_between_the_knots_around_it():
    numbers = pl.Series([-5, 0, np.sinh(0.25), np.sinh(2), 1e9, None], dtype=pl.Float64)
    found = np.zeros((6, 3))
    for columns, weights in Quantity(np.sinh([0, 1, 3]).tolist()).active(numbers):
        found[np.arange(6), columns] += weights
    expected = [[1, 0, 0], [1, 0, 0], [0.75, 0.25, 0], [0, 0.5, 0.5], [0, 0, 1], [0, 0, 0]]
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_event_features_of_a_worked_example():
    friday = [datetime(2024, 3, 1, hour, tzinfo=UTC) for hour in (9, 10, 13, 23, 8)]
    events = pl.DataFrame(
        {
            CASE: list("11112"),
            ACTIVITY: list("abaab"),
            TIME: friday,
            OFFSET: 7200,
            "who": ["Ann", "Bob", None, "Ann", None],
            "cost": [None, 5.0, 3.0, 3.0, 4.0],
        }
    )
    assert pl.DataFrame(list(event_features(events, ["who", "cost"], []))).to_dict(
        as_series=False
    ) == {
        "position": [0, 1, 2, 3, 0],
        "repeats": [0, 0, 1, 2, 0],
        "elapsed": [0, 3600, 4 * 3600, 14 * 3600, 0],
        "waiting": [None, 3600, 3 * 3600, 10 * 3600, None],
        "hour": [11, 12, 15, 1, 10],
        "weekday": ["Fri", "Fri", "Fri", "Sat", "Fri"],
        "value of who": ["Ann", "Bob", "Bob", "Ann", None],
        "change of who": ["first", "new", None, "back", None],
        "value of cost": [None, 5, 3, 3, 4],
        "change of cost": [None, "first", "down", "same", "first"],
    }


def test_full_pools_rare_and_unseen_values():
    food = ["bread"] * 3 + ["caviar", "truffle"]
    events = pl.DataFrame({CASE: list("12345"), ACTIVITY: "eat", "food": food}).with_columns(
        pl.lit(None, pl.Datetime).alias(TIME), pl.lit(None, pl.Int32).alias(OFFSET)
    )
    encoder = fit_encoder(training_fold(events), FeatureSet.parse("Full"), FOOD, None)
    bread, caviar, soup = dense(encoder, events[:3].with_columns(food=pl.Series([*food[2:4], "x"])))
    assert caviar.tolist() == soup.tolist() != bread.tolist()


def test_stored_tensors_expand_to_padded_prefixes(tmp_path):
    events = pl.DataFrame({CASE: np.repeat(list("123456"), 2), ACTIVITY: ["a", "b"] * 6})
    events = events.with_columns(pl.lit(None, pl.Datetime).alias(TIME))
    fold = Fold.of(events, split_cases(events, pl.Series([], dtype=pl.String), Splitting(), 0))
    fit_encoder(fold.part("train"), FeatureSet.parse("None"), FOOD, None).save(tmp_path / "e")
    build_tensors(fold, Encoder.load(tmp_path / "e"), Targets.next_activity(fold)).save(
        tmp_path / "t"
    )
    write_dense(Tensors.load(tmp_path / "t"), tmp_path / "dense.npz")
    found = np.load(tmp_path / "dense.npz")
    assert found["validation_inputs"].tolist() == [[[1, 0], [0, 0]], [[1, 0], [0, 1]]]
    assert found["validation_lengths"].tolist() == [1, 2]
    assert found["validation_labels"].tolist() == [1, 2]
