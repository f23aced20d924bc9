from pathlib import Path

from casecast.logs.export import write_csv
from casecast.steps.tables import read_parquet
from casecast.study.summary import summarise


def run(runs: Path, summary: Path) -> None:
    write_csv(summarise(read_parquet(runs)), summary)
