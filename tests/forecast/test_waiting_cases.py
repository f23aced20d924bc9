"""Simulated processes in which idle time, drift or abandonment decides the right forecast."""

from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casecast
from casecast.forecast.fitting import Fitter
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.settings import Fitting

ENDS = {
    "bills": ["Pay", "Remind"],
    "closing-lag": ["Close"],
    "drift": ["Approve", "Reject"],
    "abandoned": ["Pay"],
}
IDLE, DAYS = pl.col("idle"), pl.col("remaining_days")


def events_of(name):
    return casecast.read_log(Path(__file__).parent / "inputs" / f"{name}.csv.gz")


@cache
def model_of(name, told=True, learner="blend"):
    settings = Fitting(end_activities=ENDS[name] if told else None, outcomes=ENDS[name][0])
    return Fitter.of(read_log(events_of(name)), settings).fit(learner)


def forecast_of(name, as_of=None, running=None, **fitting):
    """With each case's idle time in days."""
    events = events_of(name)
    latest = events.group_by(case=CASE).agg(pl.max(TIME))
    found = model_of(name, **fitting).predict(events, as_of, running=running).join(latest, "case")
    return found.with_columns(idle=(pl.col("as_of") - pl.col(TIME)).dt.total_seconds() / 86_400)


def test_a_bill_that_has_waited_over_a_day_gets_a_reminder_on_its_sixtieth():
    bills = forecast_of("bills").filter("running")
    late, fresh = bills.filter(IDLE > 1), bills.filter(IDLE < 1)
    assert (late.height, fresh.height) == (57, 5)
    assert set(late["continuation"]) == {f"Remind > {END}"}
    assert late["chance_Pay"].max() < 0.1
    assert late["chance_Pay"].mean() < 0.03
    assert late.select((DAYS + IDLE - 60).abs().mean()).item() < 2
    assert fresh["chance_Pay"].mean() == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize("member", [0, 1, 2], ids=["network", "boosting", "rule"])
def test_each_member_allows_for_idle_time(member):
    model, events = model_of("bills"), events_of("bills")
    alone = type(model)(model.predictor.members[member], model.manifest, model.cure)
    late = forecast_of("bills").filter("running", IDLE > 3)["case"]
    found = alone.predict(events).filter(pl.col("case").is_in(late.implode()))
    assert set(found["next_activity"]) == {"Remind"}
    assert found["chance_Pay"].mean() < 0.05


@pytest.mark.parametrize("days_later", [0, 30, 400])
def test_idle_time_shortens_only_the_current_wait(days_later):
    as_of = events_of("closing-lag")[TIME].max() + timedelta(days_later)
    unresolved = forecast_of("closing-lag", as_of).filter("running", last_activity="Open")
    assert unresolved.height == 33
    assert unresolved["remaining_days"].min() >= 5


def test_a_resolved_case_closes_five_days_after_it_was_resolved():
    resolved = forecast_of("closing-lag").filter(last_activity="Resolve")
    assert resolved.select((DAYS + IDLE - 5).abs().mean()).item() < 0.4


def test_the_chances_follow_a_process_that_has_changed():
    chances = forecast_of("drift").filter("running")["chance_Approve"]
    assert 0.05 < chances.mean() < 0.2
    assert chances.quantile(0.95) < 0.25


@pytest.mark.parametrize("told", [True, False])
def test_cases_that_are_left_for_good_are_not_running_and_stretch_no_times(told):
    rejected = forecast_of("abandoned", told=told).filter(last_activity="Reject")
    left, fresh = rejected.filter(IDLE > 30), rejected.filter(IDLE < 1)
    assert left.height > 150
    assert not left["running"].any()
    assert left.select(pl.max_horizontal("chance_running", "chance_Pay").max()).item() < 0.02
    assert fresh["running"].all()
    assert fresh["chance_running"].mean() == pytest.approx(0.6, abs=0.12)
    assert fresh["remaining_days_high"].max() < 30
    assert rejected["running"].equals(rejected["chance_running"] >= 0.5)


def test_live_cases_among_abandoned_ones_are_about_two_days_off():
    events = events_of("abandoned")
    date = events[TIME].max() - timedelta(60)
    ends = events.filter(pl.col(TIME) > date).group_by(case=CASE).agg(pl.max(TIME))
    settings = Fitting(end_activities="Pay")
    model = Fitter.of(read_log(events.filter(pl.col(TIME) <= date)), settings).fit("blend")
    live = model.predict(events, date).filter("running").join(ends, "case")
    actual = (pl.col(TIME) - date).dt.total_seconds() / 86_400
    assert live.height > 40
    assert live.select((DAYS - actual).abs().mean()).item() < 2.5


def simulated(cases, steps, days=240):
    """`steps` takes a case's kind and a random number, and gives its activities with their days."""
    random, start, rows = np.random.default_rng(0), datetime(2024, 1, 1, tzinfo=UTC), []
    for case, day in enumerate(np.linspace(0, days, cases)):
        kind = random.choice(["a", "b"])
        for activity, later in [("Open", 0), *steps(kind, random.random())]:
            if day + later <= days:
                rows.append((str(case), activity, start + timedelta(day + later), str(kind)))
    return pl.DataFrame(rows, [CASE, ACTIVITY, TIME, "kind"], orient="row")


def by_trees(events, **settings):
    return Fitter.of(read_log(events), Fitting(**settings)).fit("boosting")


def test_a_case_that_waits_for_a_fixed_deadline_stays_running_until_then():
    events = simulated(
        2000, lambda _, luck: [("Pay", 1)] if luck < 0.75 else [("Remind", 60)] * (luck < 0.95)
    )
    model, case = by_trees(events), events[:1]
    chances = [
        model.predict(case, case[TIME][0] + timedelta(days))["chance_running"].item()
        for days in (3, 58, 70)
    ]
    assert chances == pytest.approx([0.8, 0.8, 0], abs=0.08)


def test_the_trees_learn_an_attribute_that_favours_neither_step_overall():
    events = simulated(700, lambda kind, luck: [("X" if (kind == "a") == (luck < 0.9) else "Y", 2)])
    opened = events.filter(pl.col(ACTIVITY) == "Open")
    found = by_trees(events, case_attributes="kind").predict(opened, "last-event")
    assert (found["next_activity"] == "X").equals(opened["kind"] == "a")
    assert found["probability"].mean() == pytest.approx(0.9, abs=0.05)


def test_a_slow_outcome_is_not_underrated_for_being_often_unfinished():
    def steps(_, luck):
        return [("Escalate", 40 + 80 * luck)] if luck < 0.5 else [("Solve", 2)]

    events = simulated(3000, steps, days=150)
    model = by_trees(events, end_activities=["Escalate", "Solve"], outcomes="Escalate")
    chance = model.predictor.rule.predict(events, np.array([0]), np.zeros(1)).outcomes.item()
    assert chance == pytest.approx(0.5, abs=0.06)


def test_the_setting_running_overrules_abandonment():
    found = forecast_of("abandoned", running="all").filter(IDLE > 30, last_activity="Reject")
    assert found["running"].all()
    assert set(found["next_activity"]) == {"Submit"}
    assert found["remaining_days"].min() > 0


def test_an_export_of_the_open_cases_gets_the_whole_logs_forecast():
    model, events = model_of("abandoned"), events_of("abandoned")
    whole = model.predict(events).filter("running")
    export = events.filter(pl.col(CASE).is_in(whole["case"].implode()))
    assert_frame_equal(model.predict(export, whole["as_of"][0]), whole)
