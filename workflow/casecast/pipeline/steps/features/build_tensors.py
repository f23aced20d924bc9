from pathlib import Path
from time import perf_counter

from casecast.features.clusters import Clustering
from casecast.features.encoding import fit_encoder
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes
from casecast.features.tensors import build_tensors
from casecast.files import read_json, write_json
from casecast.pipeline.steps.folds import read_fold
from casecast.pipeline.steps.tables import read_parquet
from casecast.snapshots.targets import Targets


def run(
    events: Path,
    prefixes: Path,
    encoder: Path,
    tensors: Path,
    timing: Path,
    features: str,
    attributes: Path | None = None,
    clusters: Path | None = None,
    cluster_timing: Path | None = None,
) -> None:
    fold = read_fold(events, prefixes)
    chosen = Attributes.of(read_parquet(attributes)) if attributes else Attributes([], [], [])
    clustering = Clustering.load(clusters) if clusters else None
    groups, train = clustering.clusters if clustering else None, fold.part("train")

    start = perf_counter()
    fitted = fit_encoder(train, FeatureSet.parse(features), chosen, groups)
    encoding_start = perf_counter()
    encoded = build_tensors(fold, fitted, Targets.next_activity(train), clustering)
    end = perf_counter()

    # The paper's times include clustering and encoding. Prediction pays for the test events' share.
    test_share = fold.prefixes.filter(part="test").height / fold.prefixes.height
    predict_seconds = (end - encoding_start) * test_share
    cluster_seconds = read_json(cluster_timing)["seconds"] if cluster_timing else 0.0
    train_seconds = cluster_seconds + (end - start) - predict_seconds
    write_json(timing, {"train_seconds": train_seconds, "predict_seconds": predict_seconds})
    fitted.save(encoder)
    encoded.save(tensors)
