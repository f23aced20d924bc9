from pathlib import Path

from casecast.features.clusters import Clusters
from casecast.features.encoding import Encoder
from casecast.steps.folds import read_fold
from casecast.steps.tables import write_parquet
from casecast.study.explain import attribute_worth
from casecast.study.networks import load_network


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
