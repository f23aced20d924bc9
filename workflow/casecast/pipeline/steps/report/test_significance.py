from pathlib import Path

from casecast.evaluation.significance import significance
from casecast.logs.formats.export import write_csv
from casecast.pipeline.steps.tables import read_parquet


def run(runs: Path, tests: Path) -> None:
    write_csv(significance(read_parquet(runs)), tests)
