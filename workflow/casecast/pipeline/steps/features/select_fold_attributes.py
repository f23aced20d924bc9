from pathlib import Path
from typing import Any

from casecast.features.selection import Attributes, select_attributes
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.settings import Selection, parse


def run(
    events: Path,
    prefixes: Path,
    of_export: Path,
    attributes: Path,
    selection: dict[str, Any],
    attribute_threshold: float,
) -> None:
    past = read_fold(events, prefixes).part("train", "validation").events
    export = Attributes.of(read_parquet(of_export))
    verdicts = select_attributes(past, parse(Selection, selection), attribute_threshold, export)
    write_parquet(verdicts, attributes)
