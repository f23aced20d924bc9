from pathlib import Path

from casecast.evaluation.explain import attribute_worth
from casecast.features.clusters import Clusters
from casecast.features.encoding import Encoder
from casecast.learners.networks import load_network
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.tables import write_parquet


def run(
    events: Path,
    prefixes: Path,
    encoder: Path,
    network: Path,
    worth: Path,
    seed: int,
    clusters: Path | None = None,
) -> None:
    table = attribute_worth(
        read_fold(events, prefixes),
        Encoder.load(encoder),
        Clusters.load(clusters) if clusters else None,
        load_network(network),
        seed,
    )
    write_parquet(table, worth)
