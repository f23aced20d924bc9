from pathlib import Path

from casecast.files import write_json
from casecast.steps.records import read_runs
from casecast.study.summary import best_on_validation


def run(records: list[Path], choice: Path) -> None:
    write_json(choice, {"features": best_on_validation(read_runs(records))})
