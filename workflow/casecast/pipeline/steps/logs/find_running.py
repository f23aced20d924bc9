from pathlib import Path

from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.snapshots.running import fit_end_rule, running_cases


def run(events: Path, running: Path, end_activities: list[str] | None = None) -> None:
    table = read_parquet(events)
    write_parquet(running_cases(table, fit_end_rule(table, end_activities)).to_frame(), running)
