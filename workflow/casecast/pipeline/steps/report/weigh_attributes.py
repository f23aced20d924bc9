from pathlib import Path

from casecast.evaluation.explain import attribute_worth
from casecast.learners.network import CLUSTERS, ENCODER, NETWORK, NetworkPredictor
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.tables import write_parquet
from casecast.snapshots.targets import Targets


def run(
    events: Path,
    prefixes: Path,
    encoder: Path,
    network: Path,
    worth: Path,
    seed: int,
    clusters: Path | None = None,
) -> None:
    fold = read_fold(events, prefixes)
    files = {ENCODER: encoder, NETWORK: network} | ({CLUSTERS: clusters} if clusters else {})
    predictor = NetworkPredictor.load(files, Targets.next_activity(fold.part("train")))
    write_parquet(attribute_worth(fold, predictor, seed), worth)
