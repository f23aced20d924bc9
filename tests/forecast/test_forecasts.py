from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casecast
from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, TIME

TINY = {"training": {"hidden": 8, "epochs": 2}}
MIDSUMMER = datetime(2024, 6, 21, tzinfo=UTC)


def test_a_case_alone_gets_the_forecast_that_it_gets_in_a_batch(model, claims):
    batch = model.predict(claims, MIDSUMMER)
    for case in [*batch.filter("running")["case"][:3], "Claim 1"]:
        alone = model.predict(claims.filter(pl.col(CASE) == case), MIDSUMMER)
        assert_frame_equal(alone, batch.filter(case=case))


def test_stray_spaces_are_dropped_from_a_case_alone_as_from_a_batch(model, claims):
    case = claims.filter(pl.col(CASE) == "Claim 1")[:3]
    spaced = case.with_columns(pl.col(ACTIVITY, "channel") + " ")
    assert_frame_equal(model.predict(spaced), model.predict(case))


def test_more_cases_than_fit_in_memory_at_once_get_the_same_forecast(model, claims, monkeypatch):
    at_once = model.predict(claims)
    monkeypatch.setattr(
        "casecast.forecast.table.MOST_CELLS", 70 * len(model.predictor.targets.classes)
    )
    assert_frame_equal(model.predict(claims), at_once)


def test_a_forecast_as_of_a_time_ignores_what_happened_later(model, claims):
    known = claims.filter(pl.col(TIME) <= MIDSUMMER)
    assert_frame_equal(model.predict(claims, MIDSUMMER), model.predict(known, MIDSUMMER.date()))


@pytest.mark.parametrize("idle_days", [0, 20, 2000])
def test_nothing_is_due_in_the_past(model, claims, idle_days):
    as_of = claims[TIME].max() + timedelta(days=idle_days)
    running = model.predict(claims, as_of).filter("running")
    assert running.height > 5
    assert (running["next_due"] >= as_of).all(ignore_nulls=False)
    low, median, high = (running[f"remaining_days{end}"] for end in ("_low", "", "_high"))
    assert ((low >= 0) & (low < median) & (median < high)).all()
    assert (median >= (running["next_due"] - as_of).dt.total_seconds() / 86400 - 0.1).all()


def test_the_columns_of_a_forecast_agree_with_each_other(model, claims):
    forecast = model.predict(claims.filter(pl.int_range(pl.len()).over(CASE) < 5), "last-event")
    assert forecast["continuation"].str.split(" > ").list.first().equals(forecast["next_activity"])
    rejected_next = forecast.filter(next_activity="Reject claim")
    assert rejected_next.height
    assert (rejected_next["chance_Reject claim"] >= rejected_next["probability"] - 1e-9).all()


def test_a_finished_case_that_stays_idle_has_ever_more_surely_ended(model, claims):
    case = claims.filter(pl.col(CASE) == "Claim 1")
    doubts = [
        1 - model.predict(case, case[TIME].max() + timedelta(days=days))["probability"].item()
        for days in (0.01, 3, 500)
    ]
    assert doubts[0] > doubts[1] > doubts[2]


def test_a_case_without_times_among_others_is_forecast_alone_too(model, claims):
    blank = pl.when(pl.col(CASE) != "Claim 1").then(pl.col(TIME, OFFSET))
    mixed = claims[:100].with_columns(blank)
    alone = model.predict(mixed.filter(pl.col(CASE) == "Claim 1"))
    assert_frame_equal(alone, model.predict(mixed).filter(case="Claim 1"))


def test_a_table_keeps_the_zone_that_it_was_read_in(model, claims):
    wall_clock = claims[:30].drop(OFFSET).with_columns(pl.col(TIME).dt.replace_time_zone(None))
    table = casecast.read_log(wall_clock, timezone="America/New_York")
    assert_frame_equal(model.predict(table), model.predict(wall_clock, timezone="America/New_York"))


def test_forecasts_follow_the_simulated_process(model, claims):
    def after(activity):
        reached = (pl.col(ACTIVITY) == activity).cum_sum().over(CASE)
        cut = claims.filter(
            (reached.shift(fill_value=0).over(CASE) == 0) & (reached.max().over(CASE) > 0)
        )
        return model.predict(cut, "last-event")

    approved, closed = after("Approve claim"), after("Close claim")
    assert set(approved["continuation"]) == {f"Pay claim > Close claim > {END}"}
    assert (
        approved["chance_Reject claim"].max()
        < 0.1
        < after("Assess damage")["chance_Reject claim"].max()
    )
    assert closed.select(
        "next_activity", "next_due", "remaining_days", "running"
    ).unique().rows() == [(END, None, 0, False)]


@pytest.mark.parametrize("minutes", [-300, 120, 330])
def test_times_are_shown_with_the_logs_own_offset(model, claims, minutes):
    forecast = model.predict(claims.with_columns(pl.lit(60 * minutes, pl.Int32).alias(OFFSET)))
    assert forecast["as_of"][0].utcoffset() == timedelta(minutes=minutes)
    assert forecast["as_of"][0] == claims[TIME].max()


def test_new_activities_and_values_are_counted(model, claims):
    case = claims.filter(pl.col(CASE) == "Claim 1")[:3]
    case[1, ACTIVITY], case[0, "channel"], case[2, "org:resource"] = "Dance", "pigeon", "Zed"
    assert model.predict(case).select("new_activities", "new_values").rows() == [(1, 2)]
    assert model.predict(claims).select("new_activities", "new_values").sum().rows() == [(0, 0)]


def test_a_column_that_taught_nothing_is_not_asked_for(claims):
    log = claims.with_columns(site=pl.lit("Espoo"))
    model = casecast.fit(
        log, attributes="channel", case_attributes="site", learner="network", **TINY
    )
    assert_frame_equal(model.predict(claims[:50]), model.predict(log[:50]))
    with pytest.raises(casecast.CasecastError, match="uses 'channel'"):
        model.predict(log.drop("channel"))


def test_one_name_needs_no_list_and_none_names_a_feature_set(claims):
    model = casecast.fit(claims, outcomes="Pay claim", features=None, learner="network", **TINY)
    assert model.manifest.features == "None"
    assert model.predict(claims[:5]).select("^chance_.*$").columns == [
        "chance_running",
        "chance_Pay claim",
    ]


@pytest.mark.parametrize(
    ("dropped", "as_of", "message"),
    [
        (["finding"], None, "uses 'finding'"),
        ([TIME, OFFSET], None, "time"),
        ([], "next week", "as_of"),
        ([], "1999-01-01", "No case"),
    ],
)
def test_what_cannot_be_forecast_says_why(model, claims, dropped, as_of, message):
    with pytest.raises(casecast.CasecastError, match=message):
        model.predict(claims.drop(dropped), as_of)


def test_a_log_without_times_gets_the_rest(claims):
    untimed = claims.drop(TIME, OFFSET).to_pandas()
    model = casecast.fit(untimed, features="Guided5", outcomes=["Pay claim"], **TINY)
    forecast = model.predict(untimed)
    empty = {column.name for column in forecast if column.has_nulls()}
    assert empty == {
        "next_due",
        "as_of",
        "note",
        *(f"remaining_days{end}" for end in ("", "_low", "_high")),
    }
    assert not model.quality["figure"].str.contains("error").any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"outcomes": ["Win"]}, "'Win'"),
        ({"feature": "Raw"}, "feature"),
        ({"features": "X"}, "features"),
        ({"learner": "tree"}, "no learner 'tree'. Choose from blend"),
    ],
)
def test_a_wrong_setting_is_named(claims, settings, message):
    with pytest.raises(casecast.CasecastError, match=message):
        casecast.fit(claims, **settings)


def test_an_outcome_cannot_take_the_column_of_the_chance_of_running(claims):
    log = claims.with_columns(pl.col(ACTIVITY).replace("Reject claim", "running"))
    with pytest.raises(casecast.CasecastError, match="cannot be called 'running'"):
        casecast.fit(log, outcomes="running")
