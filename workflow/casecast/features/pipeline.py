"""From a fold to its tensors in one call. The workflow takes the same steps as separate jobs."""

from casecast.features.clustering import fit_clusters
from casecast.features.clusters import Clusters
from casecast.features.encoding import Encoder, fit_encoder
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes
from casecast.features.tensors import Tensors, build_tensors
from casecast.settings import Clusterer
from casecast.snapshots.splits import Fold


def encode_fold(
    fold: Fold,
    attributes: Attributes,
    features: FeatureSet,
    seed: int,
    clusterer: Clusterer = "builtin",
) -> tuple[Clusters | None, Encoder, Tensors]:
    clusters = labels = None
    if features.clusters:
        clustering = fit_clusters(fold, attributes, features, seed, clusterer)
        clusters, labels = clustering.clusters, clustering.labels
    encoder = fit_encoder(fold.part("train"), features, attributes, clusters)
    return clusters, encoder, build_tensors(fold, encoder, labels)
