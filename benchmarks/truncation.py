"""What it costs that gradients stop at the end of a block: the default network with longer blocks.

python -m benchmarks.truncation /data/logs/BPI_Challenge_2012.xes.gz
"""

import sys
from unittest import mock

import numpy as np
import polars as pl

from casecast.features.selection import Attributes, select_attributes
from casecast.forecast.forecaster import forecast
from casecast.learners.base import TrainingData
from casecast.learners.network import NetworkPredictor
from casecast.logs.read import read_log
from casecast.network import packing
from casecast.settings import ATTRIBUTE_THRESHOLD, Fitting
from casecast.snapshots.censoring import Durations
from casecast.snapshots.prefixes import DAY
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold, split_snapshot
from casecast.snapshots.targets import Targets

LANES = (packing.LANES, 6, 2)
"""A batch keeps its size, so fewer lanes are longer: about 15, 43 and 128 steps."""
SEEDS = 4


def measure(fold: Fold, attributes: Attributes, lanes: int, seed: int) -> dict[str, float]:
    """The figures of all validation prefixes, each as of its own last event."""
    data = TrainingData(fold, Targets.every(fold.part("train"), []), attributes, Fitting(seed=seed))
    with mock.patch.object(packing, "LANES", lanes):
        predictor = NetworkPredictor.fit(data)
    part, rows = data.validation, data.validation.scored
    with mock.patch("casecast.forecast.forecaster.continuations", lambda _, first, __: first):
        idle, running = np.zeros(len(rows)), np.ones(len(rows), bool)
        found = forecast(predictor, part.events, rows, idle, running, np.full(len(rows), np.nan))
    labels, seen = data.targets.labels(part)[rows], Durations.of(part.events, part.prefixes)
    errors = np.abs(found.remaining_time[:, 1] - np.nan_to_num(seen.remaining[rows])) / DAY
    return {
        "accuracy": 100 * np.mean(found.next_activity.argmax(axis=1) == labels),
        "log loss": -np.log(found.next_activity[np.arange(len(rows)), labels]).mean(),
        "days off": errors[seen.finished[rows]].mean(),
    }


if __name__ == "__main__":
    snapshot = Snapshot.of(read_log(sys.argv[1]).events)
    attributes = Attributes.of(select_attributes(snapshot, Fitting(), ATTRIBUTE_THRESHOLD))
    fold = Fold.of(snapshot.events, split_snapshot(snapshot, 0))
    runs = pl.DataFrame(
        {"lanes": lanes} | measure(fold, attributes, lanes, seed)
        for lanes in LANES
        for seed in range(SEEDS)
    )
    figures = pl.exclude("lanes")
    summary = runs.group_by("lanes", maintain_order=True).agg(
        figures.mean(), figures.std().name.suffix(" sd")
    )
    print(summary.write_csv(float_precision=3))
