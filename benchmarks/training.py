"""A whole fit by the paper's recipe, and predicting the test prefixes, against PyTorch."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.harness import Row, Setup, Task, in_fresh_process, timed
from benchmarks.logs import PROTOCOL, Entry, encode, first_fold, paper_logs

if TYPE_CHECKING:
    import numpy as np

    from casecast.evaluation.runs import Run
    from casecast.features.tensors import Tensors

FEATURES = ["None", "Clust20", "Raw"]


def tasks(setup: Setup) -> Iterator[Task]:
    return _tasks(setup, FEATURES, "whole cases")


def prefix_tasks(setup: Setup) -> Iterator[Task]:
    return _tasks(setup, FEATURES[:1], "prefix by prefix")


def _tasks(setup: Setup, features: list[str], layout: str) -> Iterator[Task]:
    for log, entry in paper_logs(setup).items():
        folder = setup.scratch / "tensors" / log
        if not folder.exists():
            in_fresh_process(partial(_write_tensors, entry, folder), setup.cores)
        for name in features:
            yield Task(log, f"{name}, casecast", partial(_casecast, folder / name, setup))
            yield Task(log, f"{name}, PyTorch", partial(_pytorch, folder / name, layout, setup))


def _write_tensors(entry: Entry, folder: Path) -> None:
    from casecast.features.clustering import fit_clusters
    from casecast.features.feature_sets import FeatureSet

    fold, attributes = first_fold(entry)
    for features in map(FeatureSet.parse, FEATURES):
        clustering = (
            fit_clusters(fold.part("train"), attributes, features, 0) if features.clusters else None
        )
        encode(fold, attributes, features.name, clustering).save(folder / features.name)


def train_by_the_paper(tensors: "Tensors", setup: Setup) -> "Run":
    from casecast.evaluation.network_runs import run_network
    from casecast.settings import Learning, parse

    settings = {"recipe": "paper", "training": setup.training, "device": setup.device}
    return run_network(tensors, parse(Learning, settings), PROTOCOL)[0]


def accuracy(tensors: "Tensors", probabilities: "np.ndarray") -> float:
    return float((probabilities.argmax(axis=1) == tensors.test.labels[tensors.test.scored]).mean())


def _casecast(path: Path, setup: Setup) -> list[Row]:
    import casecast.evaluation.network_runs  # noqa: F401 - Neither side's imports are timed.
    from casecast.features.tensors import Tensors

    tensors = Tensors.load(path)
    fit, seconds = timed(train_by_the_paper, tensors, setup)
    score = accuracy(tensors, fit.probabilities)
    rows = _rows(path.name, "casecast", seconds - fit.predict_seconds, fit.predict_seconds, score)
    return [rows[0] | {"of which compiling": fit.compile_seconds}, rows[1]]


def _pytorch(path: Path, layout: str, setup: Setup) -> list[Row]:
    from benchmarks import pytorch
    from casecast.features.tensors import Tensors
    from casecast.network.recipe import PAPER

    tensors = Tensors.load(path)
    peer = {"whole cases": pytorch.WholeCases, "prefix by prefix": pytorch.Prefixes}[layout]
    device = pytorch.start(setup.device)
    recipe = replace(PAPER, **setup.training)
    network, fitting = timed(pytorch.train, tensors, peer, recipe, device)
    probabilities, predicting = timed(pytorch.predict, network, tensors, peer, device)
    score = accuracy(tensors, probabilities)
    return _rows(path.name, f"PyTorch, {layout}", fitting, predicting, score)


def _rows(features: str, tool: str, fitting: float, predicting: float, score: float) -> list[Row]:
    return [
        {"work": f"{work} {features}", "tool": tool, "seconds": seconds, "accuracy": score}
        for work, seconds in (("fit", fitting), ("predict", predicting))
    ]
