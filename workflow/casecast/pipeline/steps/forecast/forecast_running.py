from pathlib import Path

from casecast.forecast.model import Model
from casecast.forecast.output import write_forecast
from casecast.logs.event_log import EventLog


def run(events: Path, model: Path, forecast: Path) -> None:
    log, loaded = EventLog.load(events), Model.load(model)
    period = loaded.manifest.period
    table = loaded.forecast(log, period and period[1]).table
    write_forecast(table.filter("running"), log.events, forecast)
