"""X-means (Pelleg and Moore, 2000) on weighted sparse points.

A point of weight w counts as w equal points, so clustering the distinct rows of a table, weighted
by their counts, has the same objective as clustering all its rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

ITERATIONS = 15
"""The most steps of one k-means run. Later steps move few points, and a split follows anyway."""
_BLOCK = 2**15
_LEAST_VARIANCE = 1e-12
"""Keeps the likelihood finite where each cluster holds a single distinct point."""

Centres = Float[np.ndarray, "clusters width"]
Labels = Int[np.ndarray, "points"]


@dataclass(frozen=True)
class Points:
    """Sparse rows, each with the same number of entries. An entry of value 0 is padding."""

    columns: Int[np.ndarray, "points entries"]
    values: Float[np.ndarray, "points entries"]
    weights: Float[np.ndarray, "points"]
    width: int

    @classmethod
    def dense(cls, rows: Float[np.ndarray, "points width"], weights: np.ndarray) -> "Points":
        width = rows.shape[1]
        return cls(np.tile(np.arange(width), (len(rows), 1)), rows, weights, width)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        count, entries = self.columns.shape
        layout = (self.values.ravel(), self.columns.ravel(), np.arange(count + 1) * entries)
        return sparse.csr_array(layout, shape=(count, self.width))

    @cached_property
    def _blocks(self) -> list[sparse.csr_array]:
        return [self.matrix[at : at + _BLOCK] for at in range(0, len(self.weights), _BLOCK)]

    @cached_property
    def _weighted(self) -> np.ndarray:
        return self.values * self.weights[:, None]

    def nearest(self, centres: Centres) -> Labels:
        offsets, directions = _squares(centres) / 2, np.ascontiguousarray(centres.T)
        return np.concatenate([(b @ directions - offsets).argmax(axis=1) for b in self._blocks])

    def project(self, directions: Centres, labels: Labels) -> Float[np.ndarray, "points"]:
        """The dot product of each point with the direction of its own cluster."""
        return np.einsum("ij,ij->i", directions.take(self._cells(labels)), self.values)

    def means(self, labels: Labels, count: int) -> tuple[Centres, np.ndarray]:
        """Each cluster's centre and weight."""
        sizes = np.bincount(labels, self.weights, count)
        sums = np.bincount(self._cells(labels).ravel(), self._weighted.ravel(), count * self.width)
        return sums.reshape(count, self.width) / np.where(sizes > 0, sizes, 1)[:, None], sizes

    def partition(self, labels: Labels, count: int) -> "Partition":
        centres, sizes = self.means(labels, count)
        squares = np.bincount(labels, np.einsum("ij,ij->i", self._weighted, self.values), count)
        return Partition(labels, centres, sizes, np.maximum(squares - sizes * _squares(centres), 0))

    def _cells(self, labels: Labels) -> np.ndarray:
        return labels[:, None] * self.width + self.columns


@dataclass(frozen=True)
class Partition:
    labels: Labels
    centres: Centres
    sizes: Float[np.ndarray, "clusters"]
    errors: Float[np.ndarray, "clusters"]
    """Each cluster's sum of squared distances to its centre."""

    def largest_first(self) -> Centres:
        return self.centres[np.argsort(-self.sizes, kind="stable")]


def xmeans(points: Points, limit: int, rng: np.random.Generator) -> Centres:
    """The centres of the 1 to `limit` clusters that score best by BIC, largest cluster first."""
    best = max(_grow(points, limit, rng), key=lambda p: bic(p.sizes, p.errors, points.width).item())
    return best.largest_first()


def kmeans(points: Points, count: int, rng: np.random.Generator) -> Centres:
    """The centres of `count` clusters, or of as many as there are distinct points."""
    *_, last = _grow(points, count, rng, selective=False)
    return last.largest_first()


def bic(
    sizes: Float[np.ndarray, "*models clusters"],
    errors: Float[np.ndarray, "*models clusters"],
    width: int,
) -> Float[np.ndarray, "*models"]:
    """The Bayesian information criterion of spherical Gaussians that share one variance."""
    count, total = sizes.shape[-1], sizes.sum(axis=-1)
    freedom = width * np.maximum(total - count, 1)
    variance = np.maximum(errors.sum(axis=-1) / freedom, _LEAST_VARIANCE)
    membership = (sizes * np.log(np.where(sizes > 0, sizes / total[..., None], 1))).sum(axis=-1)
    likelihood = membership - total * width / 2 * np.log(2 * np.pi * variance) - freedom / 2
    parameters = (count - 1) + count * width + 1
    # With as many clusters as points, nothing is left to estimate the variance from.
    return np.where(total > count, likelihood - parameters / 2 * np.log(total), -np.inf)


def _grow(
    points: Points, limit: int, rng: np.random.Generator, selective: bool = True
) -> Iterator[Partition]:
    """Ever finer partitions: split clusters in two, then let all centres settle."""
    parents = points.partition(np.zeros(len(points.weights), np.intp), 1)
    yield parents
    # Settling can empty a cluster, so the number of rounds needs a bound of its own.
    for _ in range(2 * limit):
        count = len(parents.sizes)
        if count == limit:
            return
        children = _halve(points, parents, rng)
        sizes, errors = children.sizes.reshape(count, 2), children.errors.reshape(count, 2)
        gains = np.where(sizes.all(axis=1), parents.errors - errors.sum(axis=1), 0)
        wanted = gains > _LEAST_VARIANCE * parents.sizes
        if not wanted.any():
            return
        if selective:
            whole = bic(parents.sizes[:, None], parents.errors[:, None], points.width)
            better = wanted & (bic(sizes, errors, points.width) > whole)
            # Three equidistant clusters look like one until they are split twice. So the search
            # goes on where no single split pays, and the best partition is picked at the end.
            wanted = better if better.any() else wanted
        else:
            wanted &= gains >= gains.max() / 4
        split = np.flatnonzero(wanted)
        split = split[np.argsort(-gains[split], kind="stable")][: limit - count]
        halves = children.centres.reshape(count, 2, -1)[split].reshape(-1, points.width)
        parents = _settle(points, np.vstack([np.delete(parents.centres, split, axis=0), halves]))
        yield parents


def _halve(points: Points, parents: Partition, rng: np.random.Generator) -> Partition:
    """Run 2-means inside every cluster at once. Cluster k's halves are 2k and 2k + 1."""
    count = 2 * len(parents.sizes)
    directions = rng.standard_normal(parents.centres.shape)
    borders = np.einsum("ij,ij->i", directions, parents.centres)
    labels = np.full_like(parents.labels, -1)
    for _ in range(ITERATIONS):
        beyond = points.project(directions, parents.labels) > borders[parents.labels]
        previous, labels = labels, 2 * parents.labels + beyond
        if np.array_equal(labels, previous):
            break
        centres, _ = points.means(labels, count)
        directions = centres[1::2] - centres[::2]
        borders = (_squares(centres[1::2]) - _squares(centres[::2])) / 2
    return points.partition(labels, count)


def _settle(points: Points, centres: Centres) -> Partition:
    """Lloyd's k-means from the given centres. Clusters that run empty are dropped."""
    labels = points.nearest(centres)
    for _ in range(ITERATIONS):
        centres, sizes = points.means(labels, len(centres))
        previous, labels = labels, points.nearest(centres[sizes > 0])
        if np.array_equal(labels, previous):
            break
    used = np.bincount(labels) > 0
    return points.partition((np.cumsum(used) - 1)[labels], int(used.sum()))


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)
