from pathlib import Path

from casecast.files import read_json
from casecast.forecast.manifest import Quality
from casecast.forecast.model import Model


def run(untried: Path, quality: Path, model: Path) -> None:
    Model.load(untried).with_quality(Quality(**read_json(quality))).save(model)
