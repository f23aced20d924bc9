from dataclasses import replace
from pathlib import Path
from typing import Any

from casecast.features.tensors import Tensors
from casecast.files import read_json
from casecast.learners.network import train_gru
from casecast.learners.networks import save_network
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.records import write_fit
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
    fit, trained = train_gru(Tensors.load(tensors), settings, label["protocol"])
    encoding = read_json(timing)
    fit = replace(
        fit,
        train_seconds=fit.train_seconds + encoding["train_seconds"],
        predict_seconds=fit.predict_seconds + encoding["predict_seconds"],
    )
    save_network(trained, network)
    label = label | {"model": settings.training.cell or "gru", "features": features}
    write_fit(read_fold(events, prefixes), fit, label, predictions, record)
