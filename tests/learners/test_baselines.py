import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casecast.evaluation.scores import score
from casecast.features.selection import Attributes
from casecast.learners import boosting
from casecast.learners.boosting import run_boosting
from casecast.learners.ngram import SMOOTHING, START, NGram, contexts_of, run_ngram
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, TIME
from casecast.logs.simulate import next_activities, simulate
from casecast.settings import Splitting
from casecast.snapshots.splits import Fold, split_cases

NOTHING = Attributes([], [], [])
EVERYTHING = Attributes([], ["channel", "estimate", "finding", "org:resource", "weather"], [])
both = pytest.mark.parametrize(
    "run",
    [lambda fold, attributes: run_ngram(fold), lambda *given: run_boosting(*given, seed=0)],
    ids=["ngram", "boosting"],
)


def fold_of(events):
    return Fold.of(events, split_cases(events, pl.Series([], dtype=pl.String), Splitting(), 0))


def log_of(cases):
    rows = [(str(number), step, None, None) for number, case in enumerate(cases) for step in case]
    schema = {CASE: pl.String, ACTIVITY: pl.String, TIME: pl.Datetime, OFFSET: pl.Int32}
    return pl.DataFrame(rows, schema, orient="row")


def accuracy(fold, fit):
    return score(fold, fit)[1]["accuracy"]


def test_contexts_run_backwards_and_stop_at_the_start_of_their_case():
    contexts = contexts_of(np.array([5, 6, 7, 8]), np.array([1, 2, 3, 1]), order=2)
    assert contexts.tolist() == [[5, START], [6, 5], [7, 6], [8, START]]


def test_the_ngram_blends_each_context_with_the_next_shorter():
    model = NGram.fit(np.array([[0, 1], [0, 1], [0, 2], [1, 0]]), np.array([0, 0, 1, 1]), 2)
    prior = np.array([0.5, 0.5])
    after_one = (np.array([2, 1]) + 2 * SMOOTHING * prior) / (3 + 2 * SMOOTHING)
    after_two = (np.array([2, 0]) + SMOOTHING * after_one) / (2 + SMOOTHING)
    found = model.predict(np.array([[0, 1], [0, 9], [0, -1], [-1, 0]]))
    np.testing.assert_allclose(found, [after_two, after_one, after_one, prior], rtol=1e-6)


@both
def test_remembers_what_happened_four_events_ago(run):
    fold = fold_of(log_of(["axxxb", "cxxxd"] * 60))
    assert accuracy(fold, run(fold, NOTHING)) == 1


@both
@given(cases=st.lists(st.text("abcde", min_size=1, max_size=4), min_size=3, max_size=12))
def test_gives_probabilities_for_every_test_prefix_of_a_tiny_log(run, cases):
    fold = fold_of(log_of(cases))
    fit = run(fold, NOTHING)
    assert fit.probabilities.shape == (fold.part("test").events.height, len(fit.classes))
    np.testing.assert_allclose(fit.probabilities.sum(axis=1), 1, rtol=1e-5)


@both
def test_learns_from_scored_training_prefixes_alone(run):
    fold = fold_of(simulate(100, seed=0))
    prefixes = fold.prefixes.with_columns(scored=pl.col("length") > 2)
    hidden = ~pl.col("scored") | (pl.col("part") == "test")
    changed = prefixes.with_columns(next=pl.when(hidden).then(pl.lit("new")).otherwise("next"))
    before, after = (run(Fold(fold.events, table), EVERYTHING) for table in (prefixes, changed))
    np.testing.assert_array_equal(before.probabilities, after.probabilities)


@both
def test_later_events_change_no_earlier_prediction(run):
    fold = fold_of(simulate(100, seed=0))
    later = (fold.prefixes["part"] == "test") & (fold.prefixes["length"] > 3)
    events = fold.events.with_columns(
        pl.when(later).then(pl.col(name).reverse()).otherwise(name)
        for name in (ACTIVITY, TIME, *EVERYTHING.usable)
    )
    before, after = (run(Fold(table, fold.prefixes), EVERYTHING) for table in (fold.events, events))
    changed = (before.probabilities != after.probabilities).any(axis=1)
    assert fold.part("test").prefixes["length"].filter(changed).min() == 4


@pytest.mark.parametrize("own_model", [1, 200, 10**9], ids=["apart", "mixed", "shared"])
def test_boosting_comes_near_the_best_possible_accuracy(own_model, monkeypatch):
    monkeypatch.setattr(boosting, "OWN_MODEL", own_model)
    events = simulate(1000, seed=0)
    events = events.filter((pl.col(ACTIVITY) == "Close claim").any().over(CASE))
    fold = fold_of(events)
    test = fold.part("test")
    routes = map(next_activities, test.events.iter_rows(named=True))
    best = np.mean(
        [max(route, key=route.get) for route in routes] == test.prefixes["next"].to_numpy()
    )
    found = accuracy(fold, run_boosting(fold, EVERYTHING, 0))
    assert found == pytest.approx(best, abs=0.015)
    assert found > accuracy(fold, run_ngram(fold)) + 0.05
