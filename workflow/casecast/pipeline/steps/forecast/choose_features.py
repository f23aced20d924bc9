from pathlib import Path

from casecast.evaluation.summary import best_on_validation
from casecast.files import write_json
from casecast.pipeline.steps.records import read_runs


def run(records: list[Path], choice: Path) -> None:
    write_json(choice, {"features": best_on_validation(read_runs(records))})
