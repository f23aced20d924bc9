from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from casecast.errors import CasecastError
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.settings import Completion, Splitting
from casecast.snapshots import splits
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold, split_cases, split_snapshot

NONE_RUNNING = pl.Series([], dtype=pl.String)


def log_of(sizes):
    """Case n starts on day n, and has the events 1, 2, ... a day apart."""
    start = datetime(2024, 1, 1, tzinfo=UTC)
    rows = [
        (str(case), str(event + 1), start + timedelta(days=case + event))
        for case, size in enumerate(sizes)
        for event in range(size)
    ]
    return pl.DataFrame(rows, [CASE, ACTIVITY, TIME], orient="row")


def folds_of(events, running=NONE_RUNNING, **settings):
    splitting = Splitting(**settings)
    return [split_cases(events, running, splitting, fold) for fold in range(splitting.folds)]


def scored_in_tests(folds):
    return pl.concat(folds).filter("scored", part="test")


@pytest.mark.parametrize(
    ("protocol", "size", "expected"),
    [
        ("complete", 2, [(1, "2"), (2, END)]),
        ("paper", 3, []),
        ("paper", 6, [(4, "5"), (5, "6"), (6, END)]),
        ("paper", 101, []),
        ("table6", 4, []),
        ("table6", 6, [(3, "4"), (4, "5"), (5, END)]),
        ("table6", 101, [(length, str(length + 1)) for length in range(3, 99)]),
    ],
)
def test_each_protocol_scores_the_prefixes_it_defines(protocol, size, expected):
    scored = scored_in_tests(folds_of(log_of([size] + [7] * 11), protocol=protocol))
    assert scored.filter(case=0).select("length", "next").rows() == expected


def test_a_running_case_does_not_teach_its_end():
    scored = scored_in_tests(folds_of(log_of([3] * 12), pl.Series(["0"])))
    assert scored.filter(case=0)["next"].to_list() == ["2", "3"]


def test_each_case_is_tested_once_and_a_quarter_of_the_rest_validates():
    folds = folds_of(log_of([2] * 120))
    assert sorted(scored_in_tests(folds).filter(length=1)["case"]) == list(range(120))
    for fold in folds:
        cases = fold.select("case", "part").unique()
        assert dict(cases["part"].value_counts().rows()) == {
            "train": 60,
            "validation": 20,
            "test": 40,
        }


@pytest.mark.parametrize(
    ("protocol", "expected"), [("paper", [5, 6, 7]), ("complete", [48, 144, 96])]
)
def test_only_the_papers_protocols_sample(monkeypatch, protocol, expected):
    monkeypatch.setattr(splits, "SAMPLE_SIZES", {"validation": 5, "train": 6, "test": 7})
    scored = folds_of(log_of([8] * 36), protocol=protocol)[0].filter("scored")
    assert [scored.filter(part=part).height for part in splits.SAMPLE_SIZES] == expected


def test_temporal_training_sees_the_log_as_it_stood_when_the_test_block_began():
    events = log_of([4] * 50)
    fold = Fold.of(events, folds_of(events, split="temporal")[1])
    seen = pl.concat([fold.events.select(TIME), fold.prefixes], how="horizontal")
    test, past = seen.filter(part="test"), seen.filter(pl.col("part") != "test")
    assert test["case"].unique().sort().to_list() == list(range(30, 40))
    assert past[TIME].max() < test[TIME].min()
    assert past.filter(case=26)["next"].to_list() == ["2", "3", "4", END]
    assert past.filter(case=28).select("next", "scored").rows() == [("2", True), (None, False)]


def test_a_temporal_fold_takes_as_running_what_the_log_of_that_day_would(real_logs):
    events = read_log(real_logs / "Sepsis.xes.gz").events
    splitting = Splitting(split="temporal", folds=1)
    fold = Fold.of(events, split_cases(events, Snapshot.of(events).running, splitting, 0))
    past, date = fold.part("train", "validation"), fold.part("test").events[TIME].min()
    running = past.events[CASE].filter(past.prefixes["next"].is_null())
    assert running.equals(Snapshot.of(events.filter(pl.col(TIME) < date)).running)
    assert 0 < len(running) < 30


@pytest.mark.parametrize("survivors", [1, 19, 20, 30])
def test_each_case_that_is_old_when_the_first_ends_teaches_only_from_then_on(survivors):
    """All of the first cases end on day 59, and those that start later take two days."""
    events = log_of([60 - case for case in range(survivors)] + [0] * (59 - survivors) + [2] * 100)
    ends = pl.col(CASE) != pl.col(CASE).shift(-1).fill_null("")
    events = events.with_columns(
        pl.when(ends).then(pl.lit("Z")).otherwise(ACTIVITY).alias(ACTIVITY)
    )
    fold = Fold.of(events, split_snapshot(Snapshot.of(events, Completion(end_activities=["Z"])), 0))
    assert fold.prefixes.drop_nulls("entry")["case"].n_unique() == survivors
    first_taught = fold.events.filter(fold.prefixes["scored"])[TIME].min()
    assert first_taught == datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=58)


def test_cases_that_all_start_together_teach_every_step():
    events = log_of([30] * 20 + [40] * 20)
    together = pl.col(TIME) - pl.duration(days=pl.col(CASE).cast(pl.Int32))
    assert split_snapshot(
        Snapshot.of(events.with_columns(together), Completion(end_activities=["30"])), 0
    )["scored"].all()


@pytest.mark.parametrize(
    ("events", "settings", "message"),
    [
        (log_of([3, 3]), {}, "too few cases"),
        (log_of([3] * 20), {"protocol": "paper"}, "protocol `paper`"),
        (log_of([3] * 20).with_columns(pl.lit(None).alias(TIME)), {"split": "temporal"}, "a time"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(events, settings, message):
    with pytest.raises(CasecastError, match=message):
        folds_of(events, **settings)


@pytest.mark.parametrize(
    ("file", "paper", "table6"),
    [
        ("BPI_Challenge_2013_incidents.xes.gz", 42_650, 41_968),
        ("BPI_Challenge_2012.xes.gz", 215_938, 221_602),
    ],
)
def test_prefix_counts_are_those_of_the_paper_and_its_results_sheet(real_logs, file, paper, table6):
    events = read_log(real_logs / file).events
    assert scored_in_tests(folds_of(events, protocol="paper")).height == paper
    assert scored_in_tests(folds_of(events, protocol="table6")).height == table6
