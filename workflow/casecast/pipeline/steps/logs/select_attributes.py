from pathlib import Path
from typing import Any

from casecast.features.selection import select_attributes
from casecast.logs.formats.export import write_csv
from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.settings import Completion, Selection, parse
from casecast.snapshots.snapshot import Snapshot


def run(
    events: Path,
    attributes: Path,
    table: Path,
    selection: dict[str, Any],
    completion: dict[str, Any],
    attribute_threshold: float,
) -> None:
    snapshot = Snapshot.of(read_parquet(events), parse(Completion, completion))
    verdicts = select_attributes(snapshot, parse(Selection, selection), attribute_threshold)
    write_parquet(verdicts, attributes)
    write_csv(verdicts, table)
