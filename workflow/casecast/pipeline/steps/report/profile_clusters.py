from pathlib import Path

from casecast.evaluation.profiles import cluster_profiles
from casecast.features.clusters import Clusters
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.tables import write_parquet


def run(events: Path, prefixes: Path, clusters: Path, profiles: Path, name: str) -> None:
    table = cluster_profiles(read_fold(events, prefixes), Clusters.load(clusters), name)
    write_parquet(table, profiles)
