from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from casecast.forecast.model import Model
from casecast.forecast.output import write_forecast
from casecast.logs.event_log import EventLog
from casecast.logs.schema import CASE, TIME
from casecast.pipeline.steps.tables import read_parquet


def run(events: Path, running: Path, model: Path, forecast: Path) -> None:
    log = EventLog.load(events)
    cases = read_parquet(running).to_series()
    latest: Any = log.events[TIME].max()
    # Where no case is running, the forecast of one event gives the empty table its columns.
    asked = log.events.filter(pl.col(CASE).is_in(cases.implode())) if len(cases) else log.events[:1]
    table = Model.load(model).forecast(replace(log, events=asked), latest)
    write_forecast(table.head(len(cases)), asked, forecast)
