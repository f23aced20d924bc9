from dataclasses import replace
from pathlib import Path
from typing import Any

from casecast.evaluation.network_runs import run_network
from casecast.features.tensors import Tensors
from casecast.files import read_json
from casecast.learners.network.weights import save_network
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.records import write_run
from casecast.settings import Learning, parse


def run(
    events: Path,
    prefixes: Path,
    tensors: Path,
    timing: Path,
    network: Path,
    predictions: Path,
    record: Path,
    label: dict[str, Any],
    features: str,
    learning: dict[str, Any],
) -> None:
    settings = parse(Learning, learning)
    found, trained = run_network(Tensors.load(tensors), settings, label["protocol"])
    encoding = read_json(timing)
    found = replace(
        found,
        train_seconds=found.train_seconds + encoding["train_seconds"],
        predict_seconds=found.predict_seconds + encoding["predict_seconds"],
    )
    save_network(trained, network)
    label = label | {"model": settings.training.cell or "gru", "features": features}
    write_run(read_fold(events, prefixes), found, label, predictions, record)
