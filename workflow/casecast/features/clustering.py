"""Fitting a fold's clusters, activity by activity, on its training cases (section 4.1)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Int

from casecast.features import pyclustering_xmeans, xmeans
from casecast.features.clusters import Clustering, Clusters, Coding, pair_keys
from casecast.features.feature_sets import FeatureSet
from casecast.features.guided import GROUPS, guide
from casecast.features.selection import Attributes
from casecast.settings import Clusterer
from casecast.snapshots.splits import Fold
from casecast.vocabulary import Vocabulary


@dataclass(frozen=True)
class _Activity:
    """The distinct training rows of one activity."""

    points: xmeans.Points
    pairs: Int[np.ndarray, "width"]
    """What the points' columns stand for."""
    tags: Int[np.ndarray, "points tags"]
    events: Int[np.ndarray, "events"]
    point_of_event: Int[np.ndarray, "events"]


def fit_clusters(
    train: Fold,
    attributes: Attributes,
    features: FeatureSet,
    seed: int,
    clusterer: Clusterer = "builtin",
) -> Clustering:
    """At most `features.limit` clusters for each activity, and each training event's cluster."""
    rng = np.random.default_rng(seed)
    if features.guided:
        return _by_next_activity(train, attributes.usable, features.limit, rng)
    engine = xmeans if clusterer == "builtin" else pyclustering_xmeans
    coding = Coding.fit(train.events, attributes.selected, [])
    activities = list(_activities(*coding.encode(train.events)))
    found = [engine.xmeans(activity.points, features.limit, rng) for activity in activities]
    # The nearest centre c to a row x is the one with the greatest x·c - c·c / 2.
    weights = [centres.T for centres in found]
    biases = [-(centres**2).sum(axis=1) / 2 for centres in found]
    clusters = Clusters(coding, *_tables(activities, weights, biases))
    return Clustering(clusters, clusters.assign(train.events))


def _by_next_activity(
    train: Fold, names: list[str], limit: int, rng: np.random.Generator
) -> Clustering:
    coding = Coding.fit(
        train.events,
        by_value=[name for name in names if train.events[name].dtype == pl.String],
        by_range=[name for name in names if train.events[name].dtype.is_numeric()],
    )
    labels = Vocabulary.of(train.prefixes["next"]).codes(train.prefixes["next"])
    cases = train.prefixes["case"].rle_id().to_numpy()
    groups = rng.permutation(cases[-1] + 1)[cases] % GROUPS
    activities = list(_activities(*coding.encode(train.events), labels, groups))
    guides = [guide(a.points, a.tags[:, 0], a.tags[:, 1], limit, rng) for a in activities]

    pairs, weights, bias = _tables(
        activities, [found.weights for found in guides], [found.bias for found in guides]
    )
    count = max(len(found.centres) for found in guides)
    centres = np.zeros((len(guides), count, bias.shape[1]), np.float32)
    out_of_fold = np.empty(len(labels), np.int32)
    for padded, activity, found in zip(centres, activities, guides, strict=True):
        clusters_found, followers = found.centres.shape
        padded[:, :followers] = found.centres[0]
        padded[:clusters_found, :followers] = found.centres
        out_of_fold[activity.events] = found.labels[activity.point_of_event]

    return Clustering(Clusters(coding, pairs, weights, bias, centres), out_of_fold)


def _activities(
    activities: np.ndarray, columns: np.ndarray, *tags: np.ndarray
) -> Iterator[_Activity]:
    """Merge the events that agree in activity, values and tags into weighted points."""
    if not columns.shape[1]:
        columns = np.full((len(activities), 1), -1)
    table = pl.DataFrame([activities, *columns.T, *tags], orient="col")
    # Ranks sort by activity first, and do not depend on the order of the events.
    ranks = table.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy()
    order = np.argsort(ranks)
    for activity, events in enumerate(np.split(order, np.cumsum(np.bincount(activities))[:-1])):
        point_of_event = ranks[events] - ranks[events[0]]
        counts = np.bincount(point_of_event)
        distinct = events[np.cumsum(counts) - 1]
        rows = columns[distinct]
        used, local = np.unique(rows, return_inverse=True)
        # A missing value is an entry of 0. Its column is dropped, unless there is no other.
        if used[0] < 0 and len(used) > 1:
            used, local = used[1:], np.maximum(local - 1, 0)
        points = xmeans.Points(local, (rows >= 0).astype(float), counts.astype(float), len(used))
        tagged = np.array([tag[distinct] for tag in tags]).T
        yield _Activity(points, pair_keys(activity, used), tagged, events, point_of_event)


def _tables(
    activities: list[_Activity], weights: list[np.ndarray], biases: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs, weights and bias of all activities, as `Clusters` holds them."""
    pairs = np.concatenate([activity.pairs for activity in activities])
    scores = max(map(len, biases))
    all_weights = np.zeros((len(pairs) + 1, scores), np.float32)
    all_biases = np.full((len(biases), scores), -np.inf, np.float32)
    start = 0
    for padded, weight, bias in zip(all_biases, weights, biases, strict=True):
        all_weights[start : start + len(weight), : len(bias)] = weight
        padded[: len(bias)] = bias
        start += len(weight)
    return pairs, all_weights, all_biases
