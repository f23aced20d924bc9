"""Judging a network's state on validation cases, and calibrating the best one."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from casecast.network.cases import Examples
from casecast.network.inference import lane_count, logits
from casecast.network.network import TrainedNetwork
from casecast.network.probabilities import log_softmax
from casecast.network.tree import Tree

_ENOUGH_TO_CALIBRATE = 50_000


@dataclass(frozen=True)
class Verdict:
    logits: Float[np.ndarray, "prefixes classes"]
    labels: Int[np.ndarray, " prefixes"]

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.logits.argmax(axis=1) == self.labels))

    def calibration(self) -> tuple[float, float]:
        """The factor on the logits that gives the least log loss, and that loss."""
        seen = np.flatnonzero(self.labels >= 0)
        seen = seen[:: len(seen) // _ENOUGH_TO_CALIBRATE + 1]
        logits, answers = self.logits[seen], (np.arange(len(seen)), self.labels[seen])
        factor = 1.0
        # Newton's method. The loss is convex, and the bounds guard against a handful of prefixes.
        for _ in range(3):
            probabilities = np.exp(log_softmax(factor * logits))
            mean = (probabilities * logits).sum(axis=1)
            slope = (mean - logits[answers]).sum()
            curvature = (probabilities * (logits - mean[:, None]) ** 2).sum()
            factor = float(np.clip(factor - slope / (curvature + 1e-6), 0.5, 1.5))
        return factor, -float(log_softmax(factor * logits)[answers].sum()) / max(len(seen), 1)


class Validator:
    """Scores all validation prefixes or, given a limit, a fresh sample of cases each time."""

    def __init__(self, examples: Examples, limit: int | None, random: np.random.Generator) -> None:
        self._examples, self._random = examples, random
        self._limit = limit if limit and examples.scored.sum() > limit else None
        self._tree = Tree(examples)
        self._whole = self._tree.walk(lane_count())

    def __call__(self, trained: TrainedNetwork, sampled: bool = True) -> Verdict:
        examples, layout = self._examples, self._whole
        if self._limit and sampled:
            counts = np.add.reduceat(examples.scored, examples.starts, dtype=int)
            order = self._random.permutation(len(counts))
            chosen = np.zeros(len(counts), bool)
            chosen[order] = np.cumsum(counts[order]) - counts[order] < self._limit
            layout = self._tree.walk(lane_count(), chosen)
        events = np.flatnonzero(examples.scored & (layout.places >= 0))
        outputs = logits(trained, layout, events)
        return Verdict(outputs[:, : trained.network.classes], examples.labels[events])


def calibrate(trained: TrainedNetwork, verdict: Verdict) -> TrainedNetwork:
    """Temperature scaling, folded into the output layer."""
    network = trained.network
    factors = np.repeat([verdict.calibration()[0], 1], [network.classes, network.questions])
    scaled = {
        name: np.asarray(trained.parameters[name]) * factors.astype(np.float32)
        for name in ("output.kernel", "output.bias")
    }
    return TrainedNetwork(network, trained.parameters | scaled)
