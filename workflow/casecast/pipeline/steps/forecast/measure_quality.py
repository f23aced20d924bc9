from pathlib import Path
from typing import Any

from casecast.files import write_json
from casecast.forecast.backtest import Backtester
from casecast.forecast.fitting import Fitter
from casecast.forecast.quality import measure_quality
from casecast.logs.event_log import EventLog
from casecast.settings import Fitting, parse


def run(events: Path, quality: Path, fitting: dict[str, Any]) -> None:
    fitter = Fitter.of(EventLog.load(events), parse(Fitting, fitting))
    write_json(quality, measure_quality(Backtester(fitter)).model_dump())
