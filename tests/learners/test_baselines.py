from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import casecast
from casecast.evaluation.runs import run_learner, score_run
from casecast.features.event_features import START, recent_activities
from casecast.features.selection import Attributes
from casecast.learners import find_learner
from casecast.learners.base import TrainingData
from casecast.learners.ngram import SMOOTHING, NGram
from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, TIME
from casecast.logs.simulate import next_activities, simulate
from casecast.settings import Splitting
from casecast.snapshots.splits import Fold, split_cases
from casecast.snapshots.targets import Targets

NOTHING = Attributes([], [], [])
EVERYTHING = Attributes([], ["channel", "estimate", "finding", "org:resource", "weather"], [])
each = pytest.mark.parametrize("learner", ["ngram", "boosting", "rule"])


def run(learner, fold, attributes=NOTHING):
    targets = Targets.next_activity(fold.part("train"))
    data = TrainingData(fold.part("train", "validation"), targets, attributes)
    return run_learner(find_learner(learner), data, fold.part("test"))[0]


def fold_of(events):
    return Fold.of(events, split_cases(events, pl.Series([], dtype=pl.String), Splitting(), 0))


def log_of(cases):
    rows = [(str(number), step, None, None) for number, case in enumerate(cases) for step in case]
    schema = {CASE: pl.String, ACTIVITY: pl.String, TIME: pl.Datetime, OFFSET: pl.Int32}
    return pl.DataFrame(rows, schema, orient="row")


def accuracy(learner, fold, attributes=NOTHING):
    return score_run(fold, run(learner, fold, attributes))[1]["accuracy"]


def test_recent_activities_run_backwards_and_stop_at_the_start_of_their_case():
    recent = recent_activities(log_of(["abc", "d"]), Targets(list("abc")), 2)
    assert recent.tolist() == [[0, START], [1, 0], [2, 1], [-1, START]]


def test_the_ngram_blends_each_context_with_the_next_shorter():
    contexts, labels = np.array([[0, 1], [0, 1], [0, 2], [1, 0]]), np.array([0, 0, 1, 1])
    model = NGram.count(Targets(["a", "b"]), contexts, labels)
    prior = np.array([0.5, 0.5])
    after_one = (np.array([2, 1]) + 2 * SMOOTHING * prior) / (3 + 2 * SMOOTHING)
    after_two = (np.array([2, 0]) + SMOOTHING * after_one) / (2 + SMOOTHING)
    found = model.after(np.array([[0, 1], [0, 9], [0, -1], [-1, 0]])).next_activity
    np.testing.assert_allclose(found, [after_two, after_one, after_one, prior], rtol=1e-6)


def test_the_rule_counts_the_steps_that_took_at_least_as_long_as_the_case_has_waited():
    start, steps = datetime(2024, 1, 1, tzinfo=UTC), [("Pay", 1)] * 6 + [("Pay", 9), ("Remind", 20)]
    rows = [
        (str(case), activity, start + timedelta(days))
        for case, step in enumerate(steps * 200)
        for activity, days in [("Bill", 0), step]
    ]
    events = pl.DataFrame(rows, [CASE, ACTIVITY, TIME], orient="row")
    rule = casecast.fit(events, learner="rule", end_activities=["Pay", "Remind"]).predictor
    assert rule.targets.classes == ["Bill", "Pay", "Remind", END]
    found = rule.predict(events, np.zeros(3, int), np.array([0, 5, 10]) * 86_400.0).next_activity
    expected = [[0, 7 / 8, 1 / 8, 0], [0, 1 / 2, 1 / 2, 0], [0, 0, 1, 0]]
    np.testing.assert_allclose(found, expected, atol=0.03)


def test_the_rules_continuation_leaves_a_loop_after_the_usual_number_of_steps():
    events = log_of(["abbbz", "abbbz", "abbbbbz"] * 20).drop(TIME, OFFSET)
    found = casecast.fit(events, learner="rule").predict(events[:1])
    assert found["continuation"].item() == f"b > b > z > {END}"


@pytest.mark.parametrize("learner", ["ngram", "boosting"])
def test_remembers_what_happened_four_events_ago(learner):
    assert accuracy(learner, fold_of(log_of(["axxxb", "cxxxd"] * 60))) == 1


@each
@given(cases=st.lists(st.text("abcde", min_size=1, max_size=4), min_size=3, max_size=12))
def test_gives_probabilities_for_every_test_prefix_of_a_tiny_log(learner, cases):
    fold = fold_of(log_of(cases))
    found = run(learner, fold)
    assert found.probabilities.shape == (fold.part("test").events.height, len(found.classes))
    np.testing.assert_allclose(found.probabilities.sum(axis=1), 1, rtol=1e-5)


@each
def test_learns_from_scored_prefixes_alone(learner):
    fold = fold_of(simulate(100, seed=0))
    prefixes = fold.prefixes.with_columns(scored=pl.col("length") > 2)
    hidden = ~pl.col("scored") | (pl.col("part") == "test")
    changed = prefixes.with_columns(
        next=pl.when(hidden).then(pl.lit("Pay claim")).otherwise("next")
    )
    before, after = (run(learner, Fold(fold.events, t), EVERYTHING) for t in (prefixes, changed))
    np.testing.assert_array_equal(before.probabilities, after.probabilities)


@each
def test_later_events_change_no_earlier_prediction(learner):
    fold = fold_of(simulate(100, seed=0))
    later = (fold.prefixes["part"] == "test") & (fold.prefixes["length"] > 3)
    events = fold.events.with_columns(
        pl.when(later).then(pl.col(name).reverse()).otherwise(name)
        for name in (ACTIVITY, TIME, *EVERYTHING.usable)
    )
    before, after = (
        run(learner, Fold(t, fold.prefixes), EVERYTHING) for t in (fold.events, events)
    )
    changed = (before.probabilities != after.probabilities).any(axis=1)
    assert fold.part("test").prefixes["length"].filter(changed).min() == 4


def test_boosting_comes_near_the_best_possible_accuracy():
    events = simulate(1000, seed=0)
    events = events.filter((pl.col(ACTIVITY) == "Close claim").any().over(CASE))
    fold = fold_of(events)
    test = fold.part("test")
    routes = map(next_activities, test.events.iter_rows(named=True))
    best = np.mean(
        [max(route, key=route.get) for route in routes] == test.prefixes["next"].to_numpy()
    )
    found = accuracy("boosting", fold, EVERYTHING)
    assert found == pytest.approx(best, abs=0.015)
    assert found > accuracy("ngram", fold) + 0.05


@pytest.mark.parametrize("learner", ["boosting", "rule"])
def test_only_the_trees_learn_times_and_outcomes_from_attributes(learner):
    random, start, rows = np.random.default_rng(0), datetime(2024, 1, 1, tzinfo=UTC), []
    for case in range(600):
        kind, step, wait = [("quick", "Pay", 2), ("slow", "Sue", 20)][random.integers(2)]
        opened, wait = start + timedelta(case / 2), wait * random.uniform(0.8, 1.2)
        rows += [
            (str(case), "Bill", opened, kind),
            (str(case), step, opened + timedelta(wait), None),
        ]
    events = pl.DataFrame(rows, [CASE, ACTIVITY, TIME, "kind"], orient="row")
    model = casecast.fit(events, learner=learner, attributes="kind", outcomes="Sue")
    bills = events.drop_nulls("kind")
    found = model.predict(bills, "last-event").join(bills, left_on="case", right_on=CASE)
    quick, slow = (
        found.group_by("kind").agg(pl.mean("remaining_days", "chance_Sue")).sort("kind").rows()
    )
    if learner == "rule":
        assert quick[1:] == pytest.approx(slow[1:])
        assert quick[2] == pytest.approx(0.5, abs=0.07)
    else:
        assert [quick[1], slow[1]] == pytest.approx([2, 20], rel=0.15)
        assert [quick[2], slow[2]] == pytest.approx([0, 1], abs=0.05)
