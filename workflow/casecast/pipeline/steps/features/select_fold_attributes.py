from pathlib import Path
from typing import Any

from casecast.features.selection import Attributes, select_attributes
from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.settings import Completion, Selection, parse
from casecast.snapshots.running.status import earlier_settings
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold


def run(
    events: Path,
    prefixes: Path,
    of_export: Path,
    attributes: Path,
    selection: dict[str, Any],
    completion: dict[str, Any],
    attribute_threshold: float,
) -> None:
    whole = read_parquet(events)
    fold = Fold.of(whole, read_parquet(prefixes)).part("train", "validation")
    past = Snapshot.of(fold.events, earlier_settings(parse(Completion, completion), whole))
    export = Attributes.of(read_parquet(of_export))
    verdicts = select_attributes(past, parse(Selection, selection), attribute_threshold, export)
    write_parquet(verdicts, attributes)
