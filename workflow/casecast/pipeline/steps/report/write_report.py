from collections import defaultdict
from pathlib import Path

from casecast.files import read_json
from casecast.forecast.manifest import Quality
from casecast.logs.event_log import EventLog
from casecast.pipeline.steps.tables import read_parquet
from casecast.report.page import write_report
from casecast.report.results import LogResults
from casecast.settings import Study, parse


def run(
    runs: Path,
    provenance: Path,
    predictions: list[Path],
    events: list[Path],
    attributes: list[Path],
    running: list[Path],
    quality: list[Path],
    worth: list[Path],
    profiles: list[Path],
    report: Path,
    **_beside_the_report: Path,
) -> None:
    """`predictions` has a file for each row of `runs`, and the other lists one for each log."""
    rows, record = read_parquet(runs), read_json(provenance)
    fits: dict[str, dict[tuple[str, str], list[Path]]] = defaultdict(lambda: defaultdict(list))
    for row, path in zip(rows.iter_rows(named=True), predictions, strict=True):
        fits[row["log"]][row["model"], row["features"]].append(path)

    logs = []
    for place, name in enumerate(fits):
        log = EventLog.load(events[place])
        results = LogResults(
            name=name,
            events=log.events,
            notes=log.notes,
            attributes=read_parquet(attributes[place]),
            running=read_parquet(running[place]).to_series(),
            predictions=dict(fits[name]),
            worth=read_parquet(worth[place]) if worth else None,
            profiles=read_parquet(profiles[place]) if profiles else None,
            quality=Quality(**read_json(quality[place])),
        )
        logs.append(results)
    write_report(parse(Study, record["settings"]), rows, logs, record, report.parent)
