from pathlib import Path
from typing import Any

from casecast.features.selection import select_attributes
from casecast.logs.export import write_csv
from casecast.settings import Selection, parse
from casecast.steps.tables import read_parquet, write_parquet


def run(
    events: Path, attributes: Path, table: Path, selection: dict[str, Any], threshold: float
) -> None:
    verdicts = select_attributes(read_parquet(events), parse(Selection, selection), threshold)
    write_parquet(verdicts, attributes)
    write_csv(verdicts, table)
