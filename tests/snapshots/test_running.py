from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from casecast.errors import CasecastError
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.logs.simulate import LAST_ACTIVITY, simulate
from casecast.snapshots.running import EndRule, fit_end_rule, running_cases
from casecast.snapshots.snapshot import Snapshot, require_activities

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


def test_a_case_that_holds_no_end_activity_is_running():
    events = log_of([(0, "ABZ"), (0, "AZB"), (0, "AB")])
    assert Snapshot.of(events, ["Z"]).running.to_list() == ["2"]


def test_an_unknown_end_activity_is_refused():
    with pytest.raises(CasecastError, match=r"'z'.*'A', 'Z'"):
        require_activities(log_of([(0, "AZ")]), end_activities=["z"])


def test_a_case_is_running_if_it_stopped_lately_where_others_go_on():
    events = log_of([(0, "AB"), (99, "AB"), (98, "ABZ"), *((day, "ABZ") for day in range(90))])
    assert inferred(events) == ["1"]


def test_at_its_own_last_event_a_case_has_not_been_idle():
    events = log_of([(0, "AB"), (99, "AB"), *((day, "ABZ") for day in range(90))])
    rule = fit_end_rule(events, None)
    assert running_cases(events, rule, None).to_list() == ["0", "1"]


def test_the_activity_before_the_last_can_tell_the_end():
    usual = [(day, activities) for day in range(50) for activities in ("AWZ", "AWZ", "DW")]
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
