"""Guided clusters of one activity: events are alike when their values foretell the same step."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import optimize, sparse

from casecast.features.clusters import root_probabilities
from casecast.features.xmeans import Centres, Labels, Points, kmeans

GROUPS = 10
"""The training cases are dealt into this many groups, and each is labelled by the others."""
FOLLOWERS = 16
"""The most next activities that are told apart. The rarest count as one."""
PENALTY = 1.0
"""The precision of each weight's Gaussian prior."""
EVIDENCE = 2.0
"""The z-score that an activity's values must reach on held-out cases to get more than one cluster.

Without it, values that foretell nothing would be clustered by the accidents of the groups.
"""
_SOLVER = {"maxiter": 40, "ftol": 1e-5, "maxcor": 5}
_CELLS = 200_000
"""Regressions are fitted side by side while their arrays have at most this many cells."""
_SAMPLE = 20_000
"""Enough points to place a few dozen centres in so few dimensions."""


@dataclass(frozen=True)
class Guide:
    weights: Float[np.ndarray, "width followers"]
    bias: Float[np.ndarray, "followers"]
    centres: Centres
    labels: Labels
    """The cluster of each point, by a regression that did not see the point's group."""


def guide(
    points: Points,
    labels: Int[np.ndarray, "points"],
    groups: Int[np.ndarray, "points"],
    limit: int,
    rng: np.random.Generator,
) -> Guide:
    """Cluster points by what a logistic regression expects next. An unknown label is -1.

    All groups share one set of centres, and new events are scored by the mean of the groups'
    regressions. So a cluster's number means the same in training as afterwards.
    """
    counts = _follower_counts(labels, points.weights)
    rows = sparse.hstack([points.matrix, np.ones((len(labels), 1))], format="csr")
    taught = groups != np.arange(GROUPS)[:, None]
    batch = max(1, _CELLS // (counts.size + rows.shape[1] * counts.shape[1]))
    weights = np.concatenate(
        [regress(rows, counts, taught[at : at + batch]) for at in range(0, GROUPS, batch)]
    )
    logits = np.empty_like(counts)
    for held, fitted in zip(~taught, weights, strict=True):
        logits[held] = (rows @ fitted)[held]
    shares, mean = _shares(taught @ counts)[groups], weights.mean(axis=0)
    if _evidence(logits - np.log(shares), shares, counts) < EVIDENCE:
        limit = 1

    roots = root_probabilities(logits)
    sample = rng.permutation(len(roots))[:_SAMPLE]
    centres = kmeans(Points.dense(roots[sample], points.weights[sample]), limit, rng)
    return Guide(mean[:-1], mean[-1], centres, Points.dense(roots, points.weights).nearest(centres))


def _follower_counts(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each point's weight, in the column of its answer. The commonest answer comes first."""
    known = np.flatnonzero(labels >= 0)
    _, followers = np.unique(labels[known], return_inverse=True)
    ranks = np.argsort(np.argsort(-np.bincount(followers, weights[known]), kind="stable"))
    counts = np.zeros((len(labels), np.clip(len(ranks), 1, FOLLOWERS)))
    counts[known, np.minimum(ranks[followers], FOLLOWERS - 1)] = weights[known]
    return counts


def _shares(counts: Float[np.ndarray, "groups followers"]) -> np.ndarray:
    smoothed = counts + 0.5
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def _evidence(shifts: np.ndarray, shares: np.ndarray, counts: np.ndarray) -> float:
    """A score test: do the values shift the logits towards the labels that came?"""
    gains = shifts - (shifts * shares).sum(axis=1, keepdims=True)
    return float(np.sum(counts * gains) / np.sqrt(np.sum(counts * gains**2) + 1e-9))


def regress(
    rows: sparse.csr_array,
    counts: Float[np.ndarray, "points followers"],
    taught: Bool[np.ndarray, "groups points"],
) -> Float[np.ndarray, "groups width followers"]:
    """A multinomial logistic regression for each choice of points. The last column is constant."""
    columns, groups = rows.T, len(taught)

    # Points come last in the arrays below, since numpy reduces along a short last axis slowly.
    def times(matrix: sparse.csr_array, arrays: np.ndarray) -> np.ndarray:
        product = matrix @ arrays.reshape(-1, matrix.shape[1]).T
        return np.ascontiguousarray(product.T).reshape(groups, -1, matrix.shape[0])

    totals = taught[:, None] * counts.sum(axis=1)
    observed = times(columns, taught[:, None] * counts.T)
    shares = _shares(taught @ counts)[..., None]
    prior = np.zeros_like(observed)
    prior[..., -1:] = np.log(shares)
    # Common and rare values differ in curvature a thousandfold; in these units they are alike.
    units = (times(columns, totals) * shares * (1 - shares) + PENALTY) ** -0.5

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        change = steps.reshape(prior.shape) * units
        logits = times(rows, weights := prior + change)
        highest = logits.max(axis=1, keepdims=True)
        odds = np.exp(logits - highest)
        norms = odds.sum(axis=1, keepdims=True)
        fit = np.vdot(totals, np.log(norms) + highest) - np.vdot(observed, weights)
        odds *= totals / norms
        slope = times(columns, odds) - observed + PENALTY * change
        return fit + PENALTY / 2 * np.vdot(change, change), (slope * units).ravel()

    # The regressions are solved as one, since SciPy's overhead is most of a small one's time.
    # That couples them only within the solver's tolerance.
    steps = optimize.minimize(
        loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options=_SOLVER
    ).x
    return (prior + steps.reshape(prior.shape) * units).transpose(0, 2, 1)
