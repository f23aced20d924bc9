from pathlib import Path

from casecast.logs.export import write_csv
from casecast.predictor.model import Model


def run(events: Path, running: Path, model: Path, forecast: Path) -> None:
    write_csv(Model.load(model).predict(events), forecast)
