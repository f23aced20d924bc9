from pathlib import Path

from casecast.features.clusters import Clusters
from casecast.steps.folds import read_fold
from casecast.steps.tables import write_parquet
from casecast.study.profiles import cluster_profiles


def run(events: Path, prefixes: Path, clusters: Path, profiles: Path, name: str) -> None:
    table = cluster_profiles(read_fold(events, prefixes), Clusters.load(clusters), name)
    write_parquet(table, profiles)
