from pathlib import Path

from casecast.evaluation.summary import summarise
from casecast.logs.formats.export import write_csv
from casecast.pipeline.steps.tables import read_parquet


def run(runs: Path, summary: Path) -> None:
    write_csv(summarise(read_parquet(runs)), summary)
