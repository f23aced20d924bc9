from pathlib import Path

from casecast.logs.export import write_csv
from casecast.steps.tables import read_parquet
from casecast.study.significance import significance


def run(runs: Path, tests: Path) -> None:
    write_csv(significance(read_parquet(runs)), tests)
