from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from casecast.errors import CasecastError
from casecast.logs.schema import ACTIVITY, CASE, IN_PROGRESS, TIME
from casecast.logs.simulate import LAST_ACTIVITY, simulate
from casecast.settings import Completion
from casecast.snapshots.running.end_rule import EndRule, fit_end_rule, running_cases
from casecast.snapshots.running.status import for_the_past
from casecast.snapshots.sanity_checks import check_settings
from casecast.snapshots.snapshot import Snapshot

START = datetime(2024, 1, 1, tzinfo=UTC)


def log_of(cases):
    """Cases as (first day, activities), with an event a day."""
    rows = [
        (str(case), activity, START + timedelta(days=day + step))
        for case, (day, activities) in enumerate(cases)
        for step, activity in enumerate(activities)
    ]
    return pl.DataFrame(rows, [CASE, ACTIVITY, TIME], orient="row")


def inferred(events):
    return Snapshot.of(events).running.to_list()


def with_end(events, **settings):
    return Snapshot.of(events, Completion(end_activities=["Z"], **settings)).running.to_list()


def test_a_case_is_running_until_it_holds_an_end_activity():
    assert with_end(log_of([(0, "ABZ"), (0, "AZS"), (0, "AB")])) == ["2"]


def test_a_step_after_the_end_reopens_a_case_if_such_cases_go_on_to_another_end():
    past = [(day, activities) for day in range(20) for activities in ("ABZ", "ABZS", "ABZRBZ")]
    assert with_end(log_of([(22, "ABZR"), (22, "ABZS"), (20, "ABZRB"), *past])) == ["0", "2"]


def test_a_step_may_trail_an_end_and_also_occur_between_two():
    past = [(day, activities) for day in range(40) for activities in ("AZC", "AZRCCZ")]
    assert with_end(log_of([(42, "AZC"), (41, "AZRC"), *past])) == ["1"]


def test_an_end_that_was_never_recorded_keeps_its_case_running_only_for_a_while():
    events = log_of([(day, "ABZ") for day in range(100)])
    unended = (pl.col(ACTIVITY) == "Z") & pl.col(CASE).str.ends_with("9")
    events = events.with_columns(pl.when(unended).then(pl.lit("true")).alias(IN_PROGRESS))
    assert inferred(events) == with_end(events) == ["99"]


def test_many_cases_that_were_reopened_just_now_do_not_make_that_step_a_trailing_one():
    events = log_of([*[(30, "AZR")] * 5, (0, "AZRBZ")])
    assert with_end(events) == ["0", "1", "2", "3", "4"]


def test_the_last_status_of_a_history_of_statuses_is_not_in_progress():
    events = log_of([(50, "AB"), *((day, "ABZ") for day in range(50))])
    last_row = pl.col(CASE).ne_missing(pl.col(CASE).shift(-1))
    events = events.with_columns(pl.when(last_row).then(pl.lit("true")).alias(IN_PROGRESS))
    assert inferred(events) == with_end(events) == ["0"]


@pytest.mark.parametrize(
    ("running", "expected"),
    [
        ("all", ["0", "1", "2"]),
        ("none", []),
        ({"Active": True}, ["0", "2"]),
        ("active=false", ["1"]),
        (["state=1", "state=2"], ["0", "1"]),
        ({"state": None}, ["2"]),
    ],
)
def test_the_setting_running_goes_by_the_latest_row_and_overrules_the_ends(running, expected):
    events = log_of([(0, "AZ"), (0, "AB"), (0, "AB")]).with_columns(
        active=pl.Series(["false", "true", "true", "false", "true", None]),
        state=pl.Series([3.0, 1.0, 3.0, 2.0, 3.0, None]),
    )
    assert with_end(events, running=running) == expected


def test_a_status_that_no_row_has_is_refused():
    events = log_of([(0, "AZ")]).with_columns(active=pl.lit("Y"))
    with pytest.raises(CasecastError, match="'true' in 'active', which holds 'y'"):
        check_settings(events, Completion(running={"active": True}), [])


def test_only_a_status_with_a_history_holds_for_an_earlier_day():
    events, status = log_of([(0, "ABZ"), (0, "AB")]), {"open": ["y"]}
    assert for_the_past(events.with_columns(open=pl.Series(list("yynyy"))), status) == status
    assert for_the_past(events.with_columns(open=pl.Series(list("nnnyy"))), status) is None
    assert for_the_past(events, "none") is None


def test_an_unknown_end_activity_is_refused():
    with pytest.raises(CasecastError, match=r"'z'.*'A', 'Z'"):
        check_settings(log_of([(0, "AZ")]), Completion(end_activities=["z"]), [])


def test_a_case_is_running_if_it_stopped_lately_where_others_go_on():
    events = log_of([(0, "AB"), (99, "AB"), (98, "ABZ"), *((day, "ABZ") for day in range(98))])
    assert inferred(events) == ["1"]


def test_at_its_own_last_event_a_case_has_not_been_idle():
    events = log_of([(0, "AB"), (99, "AB"), *((day, "ABZ") for day in range(98))])
    rule = fit_end_rule(events, None)
    assert running_cases(events, rule, None).to_list() == ["0", "1"]


def test_the_activity_before_the_last_can_tell_the_end():
    usual = [(day, activities) for day in range(49, 99) for activities in ("AWZ", "AWZ", "DW")]
    assert inferred(log_of([(99, "DW"), (99, "AW"), *usual])) == ["1"]


def test_one_case_reopened_after_the_longest_wait_leaves_the_others_finished():
    events = log_of([(day, "AZ") for day in range(100)])
    reopened = log_of([(200, "R")])
    assert "50" not in inferred(pl.concat([events[:2], reopened, events[2:]]))


def test_no_case_of_a_log_without_times_is_running_until_one_stops_where_none_did():
    untimed = pl.lit(None, pl.Datetime("us", "UTC")).alias(TIME)
    events = log_of([(0, "AB"), *[(0, "ABZ")] * 50]).with_columns(untimed)
    assert inferred(events) == []
    later = log_of([(0, "A"), (0, "ABZ"), (0, "AN")]).with_columns(untimed)
    assert running_cases(later, fit_end_rule(events, None), None).to_list() == ["0", "2"]


def test_the_running_cases_of_a_simulated_log_are_found():
    events = simulate(800, 2)
    truth = set(events[CASE]) - set(events.filter(pl.col(ACTIVITY) == LAST_ACTIVITY)[CASE])
    found = set(inferred(events))
    assert found <= truth
    assert len(found) >= 0.95 * len(truth)


def test_a_saved_rule_judges_a_case_alone_as_it_does_in_its_log():
    events = simulate(100, 0)
    rule = EndRule.model_validate_json(fit_end_rule(events, None).model_dump_json())
    alone = [running_cases(case, rule, events[TIME].max()) for case in events.partition_by(CASE)]
    assert pl.concat(alone).to_list() == inferred(events) != []
