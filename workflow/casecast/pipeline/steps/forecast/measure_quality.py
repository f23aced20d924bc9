from pathlib import Path
from typing import Any

from casecast.files import write_json
from casecast.pipeline.steps.learners import read_learner


def run(trial: Path, **learner: Any) -> None:
    write_json(trial, read_learner(**learner).measure().model_dump())
