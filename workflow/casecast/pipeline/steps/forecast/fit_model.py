from pathlib import Path
from typing import Any

from casecast.forecast.fitting import Fitter
from casecast.logs.event_log import EventLog
from casecast.settings import Fitting, parse


def run(events: Path, untried: Path, fitting: dict[str, Any]) -> None:
    settings = parse(Fitting, fitting)
    Fitter.of(EventLog.load(events), settings).fit(settings.learner).save(untried)
