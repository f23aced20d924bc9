from pathlib import Path
from typing import Any

from casecast.pipeline.steps.learners import read_learner


def run(untried: Path, **learner: Any) -> None:
    read_learner(**learner).fit().save(untried)
