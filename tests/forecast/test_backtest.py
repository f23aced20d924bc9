"""Backtests, held to logs that are cut by hand and to simulated logs whose future is known."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casecast
from casecast.forecast.backtest import Backtester
from casecast.forecast.fitting import Fitter
from casecast.forecast.quality import summarise
from casecast.learners import blend
from casecast.learners.rule import Rule
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, TIME
from casecast.logs.simulate import LAST_ACTIVITY
from casecast.settings import Fitting

START, DATE = datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 5, 15, tzinfo=UTC)
QUICK = {"training": {"hidden": 8, "epochs": 2}, "outcomes": "Reject claim"}
ACCURACY, ERROR = "Next activity: accuracy", "Remaining time: mean absolute error"


def run(events, *dates, **settings):
    return Backtester(Fitter.of(read_log(events), Fitting(**settings))).at(dates)


def figures(table, column="model"):
    return dict(table.select("figure", column).rows())


def log_of(cases):
    """Each case is a list of activities with their days."""
    rows = [
        (str(n), step, START + timedelta(day)) for n, case in enumerate(cases) for step, day in case
    ]
    return pl.DataFrame(rows, [CASE, ACTIVITY, TIME], orient="row")


def until(events, day):
    return events.filter(pl.col(TIME) <= START + timedelta(day))


@pytest.fixture(scope="module")
def at_date(claims):
    return run(claims, DATE, **QUICK)


def test_the_forecast_is_that_of_a_log_cut_by_hand(claims, at_date):
    cut = claims.filter(pl.col(TIME) <= DATE)
    by_hand = casecast.fit(cut, **QUICK).predict(cut, DATE)
    assert_frame_equal(at_date.forecasts[by_hand.columns], by_hand, check_exact=True)


def test_no_event_after_the_date_changes_the_forecast(claims, at_date):
    later = pl.col(TIME) > DATE
    changed = claims.remove(later & (pl.col(ACTIVITY) == LAST_ACTIVITY)).with_columns(
        pl.when(later).then(pl.col(ACTIVITY) + " anew").otherwise(ACTIVITY),
        pl.when(later).then(pl.col(TIME) + timedelta(days=9)).otherwise(TIME),
        pl.when(later)
        .then(pl.col("finding", "estimate").reverse())
        .otherwise(pl.col("finding", "estimate")),
    )
    found, happened = run(changed, DATE, **QUICK).forecasts, "^(actual|occurred|went|still)_.*$"
    assert_frame_equal(found.drop(happened), at_date.forecasts.drop(happened), check_exact=True)
    assert not found["actual_next_activity"].equals(at_date.forecasts["actual_next_activity"])


def test_the_whole_export_may_veto_a_column_and_adds_none(claims):
    later, settings = pl.col(TIME) > START + timedelta(60), {"learner": "boosting"}
    # One column names the next activity only later on, and the other does so only at first.
    following, noise = pl.col(ACTIVITY).shift(-1).over(CASE), pl.col("weather")
    log = read_log(
        claims.with_columns(
            late_leak=pl.when(later).then(following).otherwise(noise),
            early_leak=pl.when(later).then(noise).otherwise(following),
        )
    )
    whole, cut = Fitter.of(log, Fitting(**settings)), log.events.remove(later)
    alone, vetoed = (
        Fitter(read_log(cut), whole.settings, later).attributes for later in (None, whole)
    )
    assert "early_leak" in whole.attributes.usable
    assert "late_leak" in alone.usable
    assert vetoed.usable == ["channel", "estimate", "finding", "org:resource", "weather"]
    date = START + timedelta(60)
    by_hand = casecast.fit(cut, exclude="late_leak", **settings).predict(cut, date)
    assert_frame_equal(run(log.events, date, **settings).forecasts[by_hand.columns], by_hand)


def test_what_happened_stands_beside_each_forecast():
    done = [[("Open", day), ("Pay", day + 1), ("Close", day + 2)] for day in range(8)]
    asked = [
        [("Open", 19), ("Pay", 21), ("Close", 24)],
        [("Open", 19), ("Pay", 22)],
        [("Open", 19)],
    ]
    settings = {"learner": "rule", "end_activities": "Close", "outcomes": ["Pay", "Close"]}
    found = run(log_of(done + asked), START + timedelta(20), **settings).forecasts
    found = found.sort(pl.col("case").cast(int))
    assert found.select("^(actual|occurred|went|still)_.*$")[-4:].rows() == [
        (False, False, END, None, 0, END, False, False),
        (True, False, "Pay", 1, 4, f"Pay > Close > {END}", True, True),
        (True, True, "Pay", 2, None, None, True, None),
        (False, True, None, None, None, None, None, None),
    ]


def test_the_figures_of_ended_cases_follow_from_the_forecasts(claims):
    settings = {"learner": "boosting", "end_activities": LAST_ACTIVITY}
    cases = run(claims, DATE, **settings).forecasts.filter("running", "went_on")
    assert not cases["still_open"].any()
    scores = casecast.backtest(claims, DATE, **settings)
    error = (cases["remaining_days"] - cases["actual_remaining_days"]).abs().mean()
    accuracy = (cases["next_activity"] == cases["actual_next_activity"]).mean()
    assert [figures(scores)[name] for name in (ERROR, ACCURACY)] == pytest.approx([error, accuracy])
    assert set(scores["prefixes"]) == {cases.height}
    by_rule = casecast.backtest(claims, DATE, **settings | {"learner": "rule"})
    assert figures(scores, "baseline").items() <= figures(by_rule).items()


def test_the_error_of_cases_that_are_still_open_is_estimated_and_not_bounded():
    random = np.random.default_rng(0)
    days = np.cumsum([np.linspace(0, 300, 3000), *random.lognormal(2.5, 0.8, (2, 3000))], axis=0)
    events = log_of(zip(("Open", "Check", "Close"), case, strict=True) for case in days.T)
    date, settings = START + timedelta(280), {"learner": "rule", "end_activities": "Close"}
    real, estimated = (
        casecast.backtest(log, date, **settings) for log in (events, until(events, 290))
    )
    assert estimated["prefixes"].equals(real["prefixes"])
    assert figures(estimated) == pytest.approx(figures(real), rel=0.12)
    cases = run(until(events, 290), date, **settings).forecasts.filter("running")
    assert cases["still_open"].mean() > 0.6
    dropped = (cases["remaining_days"] - cases["actual_remaining_days"]).abs().mean()
    bounded = (
        (cases["actual_remaining_days"].fill_null(10) - cases["remaining_days"]).clip(0).mean()
    )
    assert bounded < 0.5 * figures(real)[ERROR]
    assert dropped != pytest.approx(figures(real)[ERROR], rel=0.12)


def test_a_case_that_has_waited_longer_than_any_other_is_kept():
    done = [[("Open", day), ("Close", day + 1)] for day in range(40)]
    events = log_of([*done, [("Open", 2)], [("Open", 3), ("Hold", 3.5)]])
    found = run(events, START + timedelta(20.5), learner="rule", end_activities="Close").model
    assert dict(found.group_by("case").agg(pl.sum("weight")).rows()) == pytest.approx(
        {"20": 1, "40": 1, "41": 1}
    )
    assert (found.filter("still_open")["actual_remaining_days"] > 19.5).all()


def test_fit_claims_the_accuracy_that_its_open_cases_really_get():
    """Most bills are paid the next day, but the open ones are those that get a reminder."""
    random, days = np.random.default_rng(0), np.linspace(0, 240, 900)
    steps = [("Pay", 1) if random.random() < 0.7 else ("Remind", 60) for _ in days]
    bills = log_of(
        [("Bill", d), (step, d + wait)] for d, (step, wait) in zip(days, steps, strict=True)
    )
    model = casecast.fit(
        until(bills, 240), end_activities=["Pay", "Remind"], **QUICK | {"outcomes": []}
    )
    found = model.predict(until(bills, 240)).filter("running")
    real = np.mean(
        [steps[int(case)][0] == step for case, step in found["case", "next_activity"].rows()]
    )
    assert figures(model.quality)[ACCURACY] == pytest.approx(real, abs=0.12)
    assert figures(model.quality, "baseline")[ACCURACY] > 0.9


def test_fits_figures_are_those_of_the_default_backtest_and_it_fits_once_a_date(
    claims, monkeypatch
):
    scores = casecast.backtest(claims, learner="boosting")
    fitted, fit = [], Fitter.fit
    monkeypatch.setattr(Fitter, "fit", lambda *given: fitted.append(given[1]) or fit(*given))
    model = casecast.fit(claims, learner="boosting")
    assert fitted.count("boosting") == scores["as_of"].n_unique() + 1 == 4
    mean = (pl.col("model") * pl.col("prefixes")).sum() / pl.sum("prefixes")
    pooled = scores.group_by("figure").agg(mean)
    assert figures(model.quality) == pytest.approx(figures(pooled), rel=0.02)
    assert all(f"{date:%F}" in model.manifest.quality.cases for date in scores["as_of"])


def test_the_weights_at_a_date_come_from_the_date_before_whose_members_are_not_fitted_again(
    claims, monkeypatch
):
    fitted, weighed, weigh, fit = [], [], blend.weigh, Rule.fit

    def spy(data, members, past):
        weighed.append((past.as_of, data.known.events[TIME].max().timestamp()))
        return weigh(data, members, past)

    monkeypatch.setattr(blend, "weigh", spy)
    monkeypatch.setattr(Rule, "fit", lambda data: fitted.append(data) or fit(data))
    said = casecast.fit(claims, **QUICK).manifest.quality.cases
    assert len(fitted) == 5
    since, until = zip(*weighed, strict=True)
    assert since[1:] == until[:-1]
    assert all(f"{datetime.fromtimestamp(date, UTC):%F}" in said for date in until[:-1])


def test_the_model_beats_the_rule_where_attributes_decide(model):
    quality = model.quality
    assert figures(quality)[ACCURACY] > figures(quality, "baseline")[ACCURACY] + 0.05
    assert 0.65 < figures(quality)["Remaining time: coverage of the 80% interval"] < 0.95
    assert quality.height == 6


def test_dates_on_both_sides_of_a_change_of_the_clocks_share_one_table(claims):
    summer = pl.col(TIME) > datetime(2024, 3, 31, tzinfo=UTC)
    events = claims.with_columns((3600 * (1 + summer)).cast(pl.Int32).alias(OFFSET))
    scores = casecast.backtest(events, ["2024-06-01 08:00", "2024-03-01 08:00"], learner="rule")
    assert scores["as_of"].unique().sort().dt.convert_time_zone("UTC").dt.hour().to_list() == [7, 6]
    assert (
        "on 2024-03-01 and 2024-06-01,"
        in summarise(run(events, "2024-03-01 23:30", "2024-06-01", learner="rule")).cases
    )


def test_settings_may_name_activities_that_had_not_yet_occurred():
    events = log_of([("Open", day), ("Work", day + 1), ("Close", day + 30)] for day in range(60))
    last = pl.int_range(pl.len()) == pl.len() - 1
    events = events.with_columns(
        pl.when(last).then(pl.lit("Drop")).otherwise(ACTIVITY).alias(ACTIVITY)
    )
    ends = {"end_activities": ["Close", "Drop"], "outcomes": "Drop"}
    scores = casecast.backtest(events, "2024-02-15", learner="rule", **ends)
    assert set(scores["prefixes"]) == {30}


@pytest.mark.parametrize(
    ("as_of", "message"),
    [
        ("2030-01-01", "before the log's last event"),
        ("last-event", "before the log's last event"),
        ("1999-01-01", "No case"),
        ("2024-01-01 12:00", "too few cases"),
        ("spring", "as_of"),
    ],
)
def test_a_date_that_cannot_be_tested_says_why(as_of, message):
    events = log_of([("Open", day), ("Close", day + 2)] for day in range(30))
    with pytest.raises(casecast.CasecastError, match=message):
        casecast.backtest(events, as_of, learner="rule")


def test_a_log_without_times_has_no_backtest_and_fit_holds_out_cases_instead(claims):
    untimed = claims.drop(TIME, OFFSET)
    with pytest.raises(casecast.CasecastError, match="needs times"):
        casecast.backtest(untimed)
    model = casecast.fit(untimed, learner="ngram")
    assert "held out at random" in model.manifest.quality.cases
    assert 0.7 < figures(model.quality)[ACCURACY] < 0.95


def test_a_log_too_small_to_test_still_gets_a_model():
    model = casecast.fit(
        log_of([[("Open", 0), ("Close", 1)], [("Open", 2), ("Close", 3)]]), learner="rule"
    )
    assert model.quality.is_empty()
    assert "too few cases" in model.manifest.quality.cases


def opened_daily(days, seed=0):
    """Ten cases a day, which take about 20 days."""
    random = np.random.default_rng(seed)
    starts = np.arange(0, days, 0.1)
    times = np.cumsum([starts, *random.exponential(10, (2, len(starts)))], axis=0)
    return [list(zip(("Open", "Work", "Close"), case, strict=True)) for case in times.T]


@pytest.mark.parametrize("strays", [0, 1, 5])
def test_an_export_of_the_cases_open_since_a_day_gives_the_whole_logs_model_and_says_so(strays):
    cases, settings = opened_daily(240), {"learner": "rule", "end_activities": "Close"}
    export = cases[:strays] + [case for case in cases if case[-1][1] > 200]
    whole, filtered = (casecast.fit(until(log_of(c), 240), **settings) for c in (cases, export))
    assert whole.manifest.notes == []
    assert "Hardly any case ended before 2024-07-19" in filtered.manifest.notes[0]
    fresh = log_of([[("Open", 240)]])
    days = [model.predict(fresh)["remaining_days"].item() for model in (whole, filtered)]
    assert days[1] == pytest.approx(days[0], rel=0.15)
    assert figures(filtered.quality)[ERROR] == pytest.approx(figures(whole.quality)[ERROR], rel=0.3)


def test_cases_without_times_change_no_figure():
    timed = until(log_of(opened_daily(60)), 60)
    untimed = timed[:300].with_columns(
        pl.col(CASE) + "x", pl.lit(None, timed[TIME].dtype).alias(TIME)
    )
    scores = (
        casecast.backtest(log, learner="rule", end_activities="Close")
        for log in (timed, pl.concat([timed, untimed]))
    )
    assert_frame_equal(*scores, rel_tol=0.01)


def test_the_names_of_activities_change_no_figure(claims):
    renamed = claims.with_columns(pl.col(ACTIVITY).str.replace(" ", " > "))
    assert_frame_equal(*(casecast.backtest(log, learner="rule") for log in (claims, renamed)))


def test_fit_says_which_cases_are_estimated_and_which_are_left_out():
    done = [[("Open", day), ("Close", day + 0.5)] for day in range(40)]
    others = [[("Open", 10.2)], [("Open", 1), ("Close", 2), ("Open", 38), ("Close", 38.1)]]
    found = run(
        log_of(done + others), START + timedelta(20.2), learner="rule", end_activities="Close"
    )
    said = summarise(found).cases
    assert "rest on 1 forecast for cases that then went on. Another 1 are" in said
    assert "leave out 1 forecast that took a case as finished" in said
