import polars as pl
import pytest

import casecast
from casecast.forecast.output import write_forecast
from casecast.logs.schema import CASE, TIME


@pytest.fixture
def cases(claims):
    return claims[-20:].with_columns(("=" + pl.col(CASE)).alias(CASE))


def test_csv_disarms_formulas_and_parquet_stays_exact(model, cases, tmp_path):
    forecast = model.predict(cases)
    for name in ("out.csv", "out.parquet"):
        write_forecast(forecast, cases, tmp_path / name)
    assert pl.read_csv(tmp_path / "out.csv")["case"].equals("'" + forecast["case"])
    assert pl.read_parquet(tmp_path / "out.parquet").equals(forecast)


def test_xes_holds_the_forecast_as_trace_attributes(model, cases, tmp_path):
    forecast = model.predict(cases)
    write_forecast(forecast, cases, tmp_path / "out.xes")
    traces = casecast.read_log(tmp_path / "out.xes").unique(CASE).sort(CASE)
    for name in ("next_activity", "continuation"):
        assert traces[f"case:forecast:{name}"].to_list() == forecast.sort("case")[name].to_list()


def test_xes_holds_no_event_that_came_after_the_forecast(model, cases, tmp_path):
    as_of = cases[TIME].sort()[9]
    write_forecast(model.predict(cases, as_of, timezone="Asia/Tokyo"), cases, tmp_path / "out.xes")
    assert casecast.read_log(tmp_path / "out.xes").height == 10


def test_an_unknown_format_is_refused(model, cases, tmp_path):
    with pytest.raises(casecast.CasecastError, match=r"\.parquet"):
        write_forecast(model.predict(cases), cases, tmp_path / "out.txt")
