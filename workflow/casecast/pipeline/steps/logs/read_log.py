from pathlib import Path
from typing import Any

from casecast.logs.read import read_log
from casecast.settings import Reader, Reading, parse


def run(
    events: Path, paths: list[str], reading: dict[str, Any], reader: Reader, **_triggers: Any
) -> None:
    read_log(paths, parse(Reading, reading), reader=reader).save(events)
