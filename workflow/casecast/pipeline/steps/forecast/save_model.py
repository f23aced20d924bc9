from pathlib import Path

from casecast.files import read_json
from casecast.forecast.manifest import Trial
from casecast.forecast.model import Model


def run(untried: Path, trial: Path, model: Path, **_triggers: Path) -> None:
    Model.load(untried).with_trial(Trial(**read_json(trial))).save(model)
