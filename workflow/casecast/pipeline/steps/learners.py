"""What the two fits behind a log's model start from."""

from pathlib import Path
from typing import Any

from casecast.features.selection import Attributes
from casecast.files import read_json
from casecast.forecast.learn import Learner
from casecast.logs.event_log import EventLog
from casecast.pipeline.steps.tables import read_parquet
from casecast.settings import Clusterer, Learning, LogOptions, parse


def read_learner(
    events: Path,
    attributes: Path,
    choice: Path,
    options: dict[str, Any],
    learning: dict[str, Any],
    clusterer: Clusterer,
) -> Learner:
    return Learner(
        EventLog.load(events),
        parse(LogOptions, options),
        Attributes.of(read_parquet(attributes)),
        read_json(choice)["features"],
        parse(Learning, learning),
        clusterer,
    )
