from dataclasses import replace
from pathlib import Path

import polars as pl

from casecast.forecast.model import Model
from casecast.forecast.output import write_forecast
from casecast.logs.event_log import EventLog
from casecast.logs.schema import CASE
from casecast.pipeline.steps.tables import read_parquet


def run(events: Path, running: Path, model: Path, forecast: Path) -> None:
    log, loaded = EventLog.load(events), Model.load(model)
    asked = log.events.filter(pl.col(CASE).is_in(read_parquet(running).to_series().implode()))
    period = loaded.manifest.period
    result = loaded.forecast(replace(log, events=asked), period and period[1])
    write_forecast(result.table, asked, forecast)
