"""X-means for a fold against pyclustering's C core, and the accuracy that its clusters give."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Row, Setup, Task, timed
from benchmarks.logs import Entry, encode, first_fold, paper_logs
from benchmarks.training import accuracy, train_by_the_paper

FEATURES = "Clust20"


def tasks(setup: Setup) -> Iterator[Task]:
    for log, entry in paper_logs(setup).items():
        for tool in ("casecast", "pyclustering"):
            yield Task(log, tool, partial(_cluster, entry, tool, setup))


def _cluster(entry: Entry, tool: str, setup: Setup) -> list[Row]:
    import pyclustering.cluster.xmeans  # noqa: F401 - Imports are not timed.

    from casecast.features.clustering import fit_clusters
    from casecast.features.feature_sets import FeatureSet

    fold, attributes = first_fold(entry)
    engine = "builtin" if tool == "casecast" else tool
    found, seconds = timed(
        fit_clusters, fold.part("train"), attributes, FeatureSet.parse(FEATURES), 0, engine
    )
    tensors = encode(fold, attributes, FEATURES, found)
    score = accuracy(tensors, train_by_the_paper(tensors, setup).probabilities)
    figures = {"seconds": seconds, "accuracy": score, "input width": tensors.width}
    return [{"work": FEATURES, "tool": tool} | figures]
