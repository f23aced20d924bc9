from pathlib import Path
from typing import Any

from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.settings import Completion, parse
from casecast.snapshots.sanity_checks import check_settings, require_history
from casecast.snapshots.snapshot import Snapshot


def run(events: Path, running: Path, completion: dict[str, Any]) -> None:
    table, settings = read_parquet(events), parse(Completion, completion)
    check_settings(table, settings, [])
    snapshot = Snapshot.of(table, settings)
    require_history(snapshot)
    write_parquet(snapshot.running.to_frame(), running)
