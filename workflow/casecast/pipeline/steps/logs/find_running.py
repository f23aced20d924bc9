from pathlib import Path

from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.snapshots.snapshot import Snapshot, require_activities


def run(events: Path, running: Path, end_activities: list[str] | None = None) -> None:
    table = read_parquet(events)
    require_activities(table, end_activities=end_activities)
    write_parquet(Snapshot.of(table, end_activities).running.to_frame(), running)
