from pathlib import Path
from typing import Any

from casecast.features.selection import select_attributes
from casecast.logs.formats.export import write_csv
from casecast.pipeline.steps.tables import read_parquet, write_parquet
from casecast.settings import Selection, parse


def run(
    events: Path,
    attributes: Path,
    table: Path,
    selection: dict[str, Any],
    attribute_threshold: float,
) -> None:
    options = parse(Selection, selection)
    verdicts = select_attributes(read_parquet(events), options, attribute_threshold)
    write_parquet(verdicts, attributes)
    write_csv(verdicts, table)
