from pathlib import Path
from typing import Any

from casecast.files import read_json
from casecast.logs.event_log import EventLog
from casecast.predictor.learn import fit_model
from casecast.settings import Clusterer, Learning, LogOptions, parse


def run(
    events: Path,
    choice: Path,
    model: Path,
    options: dict[str, Any],
    learning: dict[str, Any],
    attribute_threshold: float,
    clusterer: Clusterer,
) -> None:
    fitted = fit_model(
        EventLog.load(events),
        parse(LogOptions, options),
        read_json(choice)["features"],
        parse(Learning, learning),
        attribute_threshold,
        clusterer,
    )
    fitted.save(model)
