"""Guided clusters of one activity: events are alike when their values foretell the same step."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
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
_STEPS = 40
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
    answers: Int[np.ndarray, "points"],
    groups: Int[np.ndarray, "points"],
    limit: int,
    rng: np.random.Generator,
) -> Guide:
    """Cluster points by what a logistic regression expects next. An unknown answer is -1.

    All groups share one set of centres, and new events are scored by the mean of the groups'
    regressions. So a cluster's number means the same in training as afterwards.
    """
    counts = _follower_counts(answers, points.weights)
    rows = sparse.hstack([points.matrix, np.ones((len(answers), 1))], format="csr")
    logits, shares = np.empty_like(counts), np.empty_like(counts)
    mean = np.zeros((rows.shape[1], counts.shape[1]))
    for group in range(GROUPS):
        held = groups == group
        weights = regress(rows[~held], counts[~held])
        logits[held], shares[held] = rows[held] @ weights, _shares(counts[~held])
        mean += weights / GROUPS
    if _evidence(logits - np.log(shares), shares, counts) < EVIDENCE:
        limit = 1

    roots = root_probabilities(logits)
    sample = rng.permutation(len(roots))[:_SAMPLE]
    centres = kmeans(Points.dense(roots[sample], points.weights[sample]), limit, rng)
    return Guide(mean[:-1], mean[-1], centres, Points.dense(roots, points.weights).nearest(centres))


def _follower_counts(answers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each point's weight, in the column of its answer. The commonest answer comes first."""
    known = np.flatnonzero(answers >= 0)
    _, followers = np.unique(answers[known], return_inverse=True)
    ranks = np.argsort(np.argsort(-np.bincount(followers, weights[known]), kind="stable"))
    counts = np.zeros((len(answers), np.clip(len(ranks), 1, FOLLOWERS)))
    counts[known, np.minimum(ranks[followers], FOLLOWERS - 1)] = weights[known]
    return counts


def _shares(counts: np.ndarray) -> Float[np.ndarray, "followers"]:
    smoothed = counts.sum(axis=0) + 0.5
    return smoothed / smoothed.sum()


def _evidence(shifts: np.ndarray, shares: np.ndarray, counts: np.ndarray) -> float:
    """A score test: do the values shift the logits towards the answers that came?"""
    gains = shifts - (shifts * shares).sum(axis=1, keepdims=True)
    return float(np.sum(counts * gains) / np.sqrt(np.sum(counts * gains**2) + 1e-9))


def regress(
    rows: sparse.csr_array, counts: Float[np.ndarray, "points followers"]
) -> Float[np.ndarray, "width followers"]:
    """Multinomial logistic regression. The last column of `rows` is the constant."""
    totals, columns = counts.sum(axis=1), rows.T
    shares = _shares(counts)
    prior = np.zeros((rows.shape[1], counts.shape[1]))
    prior[-1] = np.log(shares)
    # Common and rare values differ in curvature a thousandfold; in these units they are alike.
    units = (np.outer(columns @ totals, shares * (1 - shares)) + PENALTY) ** -0.5

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        change = steps.reshape(prior.shape) * units
        # Followers by points: numpy reduces along a short last axis slowly.
        logits = np.ascontiguousarray((rows @ (prior + change)).T)
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        norms = odds.sum(axis=0)
        value = totals @ np.log(norms) - np.einsum("ij,ji", counts, logits)
        slope = columns @ ((odds * (totals / norms)).T - counts) + PENALTY * change
        return value + PENALTY / 2 * np.sum(change**2), (slope * units).ravel()

    options = {"maxiter": _STEPS, "ftol": 1e-5, "maxcor": 5}
    found = optimize.minimize(
        loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options=options
    )
    return prior + found.x.reshape(prior.shape) * units
