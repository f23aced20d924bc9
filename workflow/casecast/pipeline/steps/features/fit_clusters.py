from pathlib import Path
from time import perf_counter

from casecast.features.clustering import fit_clusters
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes
from casecast.files import write_json
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.tables import read_parquet
from casecast.settings import Clusterer


def run(
    events: Path,
    prefixes: Path,
    attributes: Path,
    clusters: Path,
    timing: Path,
    features: str,
    seed: int,
    clusterer: Clusterer = "builtin",
) -> None:
    train = read_fold(events, prefixes).part("train")
    chosen = Attributes.of(read_parquet(attributes))
    start = perf_counter()
    clustering = fit_clusters(train, chosen, FeatureSet.parse(features), seed, clusterer)
    write_json(timing, {"seconds": perf_counter() - start})
    clustering.save(clusters)
