"""Simulated exports that invite a confident wrong forecast, each with its right result."""

from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casecast
from casecast.features.selection import select_attributes
from casecast.forecast.fitting import Fitter
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.settings import Fitting, Selection
from casecast.snapshots.snapshot import Snapshot

INPUTS = Path(__file__).parent / "inputs"
IS_OPEN = (pl.col(ACTIVITY) != "Close").all().over(CASE)


def path(name):
    return next(INPUTS.glob(f"{name}.csv*"))


def events_of(name):
    return casecast.read_log(path(name))


def fit(log, learner="boosting", **settings):
    """`fit` without its backtest. Most checks are the same for any learner, and trees are quick."""
    fitting = Fitting(device="cpu", **settings)
    return Fitter.of(read_log(log, fitting), fitting).fit(learner)


@cache
def model_of(name, **settings):
    return fit(path(name), **settings)


@pytest.mark.parametrize(
    ("name", "honest"),
    [
        ("coin-leaks", {"priority", "amount", "product"}),
        ("coin-status-overwritten", set()),
        ("train-last-event-flag", {"event_nr"}),
    ],
)
def test_no_column_that_knows_the_future_is_used_alone_or_together(name, honest):
    events, auto = events_of(name), Selection(case_attributes="auto")
    for columns in [events.columns[4:], *([column] for column in events.columns[4:])]:
        table = select_attributes(Snapshot.of(events[events.columns[:4] + columns]), auto, 0.04)
        used = table.filter(pl.col("usable") | pl.col("case"))["attribute"]
        assert set(used) == honest & {*columns}


def test_fit_names_the_case_attributes_that_it_could_use():
    model = model_of("coin-leaks")
    assert model.predictor.attributes == []
    assert "'amount', 'priority', 'product'. They show no leak" in " ".join(model.manifest.notes)


def test_a_row_a_week_ahead_changes_neither_the_model_nor_its_forecasts():
    model = model_of("coin-one-row-ahead")
    with pytest.warns(UserWarning, match="'Register' of case 'PLAN' at 2024-07-26"):
        forecast = model.predict(path("coin-one-row-ahead"))
    assert_frame_equal(forecast, model_of("coin").predict(path("coin")))
    assert forecast["running"].sum() == 58
    assert "'PLAN'" in model.manifest.notes[0]
    assert "PLAN" in model.predict(path("coin-one-row-ahead"), "last-event")["case"]


def test_a_planned_event_in_a_small_export_changes_no_forecast():
    model = model_of("train-tickets")
    with pytest.warns(UserWarning, match="'Triage' of case '1159'"):
        forecast = model.predict(path("predict-one-planned-event"))
    assert_frame_equal(forecast, model.predict(path("predict-control-open-cases")))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("coin-open-only", {}, "no ending to learn from"),
        ("coin", {"running": "all"}, "no ending to learn from"),
        ("train-one-row-per-case", {}, "`milestones`"),
    ],
)
def test_a_log_that_would_teach_something_false_is_refused(name, settings, message):
    with pytest.raises(casecast.CasecastError, match=message):
        casecast.fit(path(name), **settings)


@pytest.mark.parametrize(
    ("train", "cut", "whole", "start"),
    [
        ("coin", "coin-last-day", None, "Register"),
        ("train-tickets", "predict-starts-cut-off", "predict-control-open-cases", "Open"),
    ],
)
def test_a_case_without_its_start_gets_the_reason_and_no_forecast(train, cut, whole, start):
    forecast = model_of(train).predict(path(cut))
    started = pl.col("case").is_in(events_of(cut).filter(pl.col(ACTIVITY) == start)[CASE].implode())
    lacking, others = forecast.filter(~started), forecast.filter(started)
    assert lacking.height > 0
    assert lacking["note"].str.contains("history seems cut off").all()
    assert lacking["next_activity", "remaining_days", "continuation"].count().row(0) == (0, 0, 0)
    assert others["next_activity", "note"].count().row(0) == (others.height, 0)
    if whole:
        assert_frame_equal(others, model_of(train).predict(path(whole)).filter(started))


def test_a_start_that_training_saw_once_gets_a_forecast_and_in_numbers_a_doubt():
    model = fit(events_of("coin")[1:], learner="rule")
    checks = events_of("coin-last-day").filter(pl.col(ACTIVITY).first().over(CASE) == "Check")
    assert model.predict(checks[:1])["note"].to_list() == [None]
    forecast = model.predict(checks)
    assert not forecast["next_activity"].has_nulls()
    assert forecast["note"].str.contains("may be cut off").all()


def test_a_reopened_ticket_is_running():
    forecast = model_of("train-reopened", end_activities="Close").predict(path("predict-reopened"))
    assert forecast["running"].to_list() == [True] * 3


@pytest.mark.parametrize("ends", [None, "Close"])
def test_a_step_in_progress_leads_on_as_a_completed_one_does(ends):
    model = model_of("train-activity-log-blank-end", learner="blend", end_activities=ends)
    forecast = model.predict(path("predict-activity-log-blank-end")).sort("case")
    assert forecast["running"].to_list() == [True] * 8
    assert forecast["next_activity"].to_list() == [END] * 2 + ["Resolve"] * 5 + ["Triage"]
    # Closing takes a few days, and has begun.
    assert forecast["remaining_days"][:2].is_between(0.1, 4).all()


def test_a_whole_number_is_the_same_value_with_a_point():
    model, log = model_of("train-numeric-resource"), path("predict-resource-as-float")
    plain = pl.read_csv(log.read_bytes().replace(b".0\n", b"\n"), infer_schema=False)
    assert_frame_equal(model.predict(log), model.predict(plain))
    assert model.predict(log)["new_values"].sum() == 0


@pytest.fixture(scope="module")
def priced():
    """A model that uses honest columns, and the open cases of its log."""
    code = pl.when(pl.col(ACTIVITY) == "Close").then(pl.col("priority"))
    events = events_of("coin-leaks").select(CASE, ACTIVITY, TIME, "amount", "priority", code=code)
    model = fit(events, "network", attributes="code", case_attributes=["amount", "priority"])
    assert model.predictor.attributes == ["amount", "priority", "code"]
    return model, events.filter(IS_OPEN)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.lit(None, pl.String).alias("priority"), "'priority' has changed.*blank"),
        (pl.col("amount") * 100, "'amount' has changed.*another unit"),
        (pl.col("amount") * 0, "'amount' has changed.*zero"),
        (pl.col("amount") / 1000, "'amount' has changed.*smaller"),
        (pl.col("priority").str.to_uppercase(), "'priority' has changed.*'HIGH'"),
    ],
)
def test_a_changed_column_is_refused_by_name_but_not_for_one_case(priced, change, message):
    model, events = priced
    with pytest.raises(casecast.CasecastError, match=message):
        model.predict(events.with_columns(change))
    assert model.predict(events[:1].with_columns(change)).height == 1


def test_open_cases_without_a_closing_code_or_with_some_new_values_are_fine(priced):
    model, events = priced
    urgent = pl.when(pl.col(CASE) < "C001480").then(pl.lit("urgent")).otherwise("priority")
    forecast = model.predict(events.with_columns(pl.col("amount") * 2, priority=urgent))
    assert set(forecast.filter(pl.col("new_values") > 0)["note"]) == {"New to the model: 'urgent'."}


@pytest.mark.parametrize("content", ["case,activity,timestamp\n", "[]", "<log><trace/></log>"])
def test_an_export_without_rows_gets_an_empty_forecast(content, tmp_path):
    (log := tmp_path / "log").write_text(content)
    assert_frame_equal(model_of("coin").predict(log), model_of("coin").predict(path("coin"))[:0])


def test_a_status_column_decides_which_cases_go_on():
    active = (IS_OPEN & (pl.col(CASE) != "C001499")) | (pl.col(CASE) == "C000000")
    events = events_of("coin").with_columns(active=active)
    model = casecast.fit(events, running={"active": True}, learner="rule")
    forecast = model.predict(events)
    assert set(forecast.filter("running")["case"]) == set(events.filter("active")[CASE])
    assert (forecast["running"] == (forecast["next_activity"] != END)).all()
    assert model.quality["prefixes"].min() > 100
    assert model.predict(events.drop("active"), running="all")["running"].all()
    with pytest.raises(casecast.CasecastError, match="`running` names 'active'"):
        model.predict(events.drop("active"))


@pytest.mark.parametrize(
    ("running", "change", "message"),
    [
        ("state=Open", pl.col("state").replace("Open", "Busy"), "'state' is now also 'busy'"),
        ("state=Open", pl.lit(None, pl.String).alias("state"), "'state' is now also ''"),
        ("closed=", pl.lit(None, pl.String).alias("closed"), "running though at an ending"),
    ],
)
def test_a_status_that_has_changed_is_refused(running, change, message):
    active = IS_OPEN | pl.col(CASE).str.ends_with("77")
    state = pl.when(active).then(pl.lit("Open")).otherwise(pl.lit("Done"))
    events = events_of("coin").with_columns(state=state, closed=pl.when(~active).then(pl.lit("x")))
    model = fit(events, running=running, learner="rule")
    assert model.predict(events.filter(active))["running"].all()
    with pytest.raises(casecast.CasecastError, match=message):
        model.predict(events.with_columns(change))


def test_running_none_describes_only_the_log_that_was_fitted():
    model = fit(events_of("coin").filter(~IS_OPEN), running="none", learner="rule")
    assert model.predict(path("coin"))["running"].sum() == 58


def test_a_forecast_says_when_the_model_knew_its_future_or_is_old():
    model = model_of("coin")
    with pytest.warns(UserWarning, match="has seen events up to 2024-07-18"):
        model.predict(path("coin"), "2024-05-01")
    with pytest.warns(UserWarning, match="log ended on 2024-07-18"):
        forecast = model.predict(path("coin"), "now")
    assert abs(forecast["as_of"][0] - datetime.now(UTC)) < timedelta(minutes=5)
