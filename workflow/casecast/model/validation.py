"""Judging a network's state on validation cases, and calibrating the best one."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from casecast.model.cases import Examples
from casecast.model.inference import lane_count, log_softmax, logits
from casecast.model.network import TrainedNetwork
from casecast.model.tree import Tree


@dataclass(frozen=True)
class Verdict:
    logits: Float[np.ndarray, "prefixes classes"]
    labels: Int[np.ndarray, " prefixes"]

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.logits.argmax(axis=1) == self.labels))

    def log_loss(self, sharpness: float) -> float:
        seen = np.flatnonzero(self.labels >= 0)
        log_probabilities = log_softmax(self.logits * np.float32(sharpness))
        return -float(log_probabilities[seen, self.labels[seen]].sum()) / max(len(seen), 1)


class Validator:
    """Scores all validation prefixes or, given a limit, a fresh sample of cases each time."""

    def __init__(self, examples: Examples, limit: int | None, random: np.random.Generator) -> None:
        self._examples, self._random = examples, random
        self._limit = limit if limit and examples.scored.sum() > limit else None
        self._tree = Tree(examples)
        self._whole = self._tree.walk(lane_count())

    def __call__(self, trained: TrainedNetwork, sampled: bool = True) -> Verdict:
        examples, walk = self._examples, self._whole
        if self._limit and sampled:
            counts = np.add.reduceat(examples.scored, examples.starts, dtype=int)
            order = self._random.permutation(len(counts))
            chosen = np.zeros(len(counts), bool)
            chosen[order] = np.cumsum(counts[order]) - counts[order] < self._limit
            walk = self._tree.walk(lane_count(), chosen)
        rows = np.flatnonzero(examples.scored & (walk.places >= 0))
        outputs = logits(trained, examples, rows, walk)
        return Verdict(outputs[:, : trained.network.classes], examples.labels[rows])


def calibrate(trained: TrainedNetwork, verdict: Verdict) -> TrainedNetwork:
    """Temperature scaling, folded into the output layer."""
    low, high = 0.5, 1.5
    # Log loss is convex in the factor on the logits, so a ternary search finds its minimum.
    while high - low > 0.02:
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (
            (low, right) if verdict.log_loss(left) < verdict.log_loss(right) else (left, high)
        )
    network = trained.network
    factors = np.repeat([(low + high) / 2, 1], [network.classes, network.questions])
    scaled = {
        name: np.asarray(trained.parameters[name]) * factors.astype(np.float32)
        for name in ("output.kernel", "output.bias")
    }
    return TrainedNetwork(network, trained.parameters | scaled)
