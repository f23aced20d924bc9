from pathlib import Path
from typing import Any

from casecast.files import write_json
from casecast.forecast.fitting import Fitter
from casecast.forecast.quality import measure_quality
from casecast.logs.event_log import EventLog
from casecast.settings import Fitting, parse


def run(events: Path, quality: Path, fitting: dict[str, Any]) -> None:
    log = EventLog.load(events)
    write_json(quality, measure_quality(log, Fitter.of(log, parse(Fitting, fitting))).model_dump())
