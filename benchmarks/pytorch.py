"""The peer: the paper's network and recipe on PyTorch's nn.GRU, which is cuDNN's on a GPU."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from casecast.features.tensors import Part, Tensors
from casecast.network.recipe import Recipe
from casecast.snapshots.splits import SAMPLE_PER_VALIDATION

EVALUATED = 2048
"""About how many prefixes a batch holds when nothing is learned."""


class Batch(NamedTuple):
    events: Tensor
    """The event at each place of the input: [steps, cases], or flat if packed."""
    step_sizes: Tensor | None
    """How many packed sequences reach each step."""
    places: Tensor
    """Which of the GRU's outputs are scored."""
    prefixes: np.ndarray
    """The last event of each of those prefixes."""
    labels: Tensor


class Layout:
    """A part of a fold on the device. One-hot vectors are made once, not for every batch."""

    def __init__(self, part: Part, width: int, device: torch.device) -> None:
        self.part, self.device = part, device
        self.starts = np.flatnonzero(part.lengths == 1)
        columns, weights = self._put(part.columns).long(), self._put(part.weights)
        empty = torch.zeros(len(columns), width, device=device)
        self.inputs = empty.scatter_add_(1, columns, weights)

    def _put(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def _batch(self, events: np.ndarray, sizes: np.ndarray | None, places: np.ndarray) -> Batch:
        prefixes = events.ravel()[places]
        step_sizes = None if sizes is None else torch.tensor(sizes)
        labels = self._put(self.part.labels[prefixes]).long()
        return Batch(self._put(events), step_sizes, self._put(places), prefixes, labels)

    def _packed(self, ends: np.ndarray, whole: bool) -> Batch:
        """The sequences that end at these events. Scored are all their prefixes, or their ends."""
        ends = ends[np.argsort(-self.part.lengths[ends], kind="stable")]
        back = self.part.lengths[ends] - 1 - np.arange(self.part.lengths[ends[0]])[:, None]
        real = back >= 0
        events = (ends - back)[real]
        wanted = self.part.scored[events] if whole else back[real] == 0
        return self._batch(events, real.sum(axis=1), np.flatnonzero(wanted))


class WholeCases(Layout):
    """One pass over a case gives all its prefixes."""

    def learning(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        """Cases of equal length. What is left of one length is filled up from the next."""
        groups = self._groups(random.permutation(len(self.starts)), size)
        for index in random.permutation(len(groups)):
            starts, lengths = groups[index]
            steps = np.arange(lengths.max())[:, None]
            events = starts + np.minimum(steps, lengths - 1)
            wanted = (steps < lengths) & self.part.scored[events]
            yield self._batch(events, None, np.flatnonzero(wanted))

    def evaluating(self, cases: np.ndarray) -> Iterator[Batch]:
        for starts, lengths in self._groups(cases, EVALUATED):
            yield self._packed(starts + lengths - 1, whole=True)

    def _groups(self, cases: np.ndarray, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """The starts and lengths of cases, cut by length into groups of about `size` prefixes."""
        lengths = np.diff(self.starts, append=len(self.part.lengths))
        counts = np.add.reduceat(self.part.scored, self.starts, dtype=int)
        cases = cases[counts[cases] > 0]
        cases = cases[np.argsort(lengths[cases], kind="stable")]
        cuts = np.flatnonzero(np.diff(np.cumsum(counts[cases]) // size)) + 1
        return [(self.starts[group], lengths[group]) for group in np.split(cases, cuts)]


class Prefixes(Layout):
    """Each prefix is a sequence of its own, as in most published code."""

    def learning(self, size: int, random: np.random.Generator) -> Iterator[Batch]:
        return self._batches(random.permutation(np.flatnonzero(self.part.scored)), size)

    def evaluating(self, cases: np.ndarray) -> Iterator[Batch]:
        chosen = np.isin(np.cumsum(self.part.lengths == 1) - 1, cases)
        ends = np.flatnonzero(self.part.scored & chosen)
        return self._batches(ends[np.argsort(self.part.lengths[ends])], EVALUATED // 4)

    def _batches(self, ends: np.ndarray, size: int) -> Iterator[Batch]:
        for start in range(0, len(ends), size):
            yield self._packed(ends[start : start + size], whole=False)


Peer = type[WholeCases] | type[Prefixes]


class Network(nn.Module):
    def __init__(self, width: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.gru, self.output = nn.GRU(width, hidden), nn.Linear(hidden, classes)

    def forward(self, inputs: Tensor, batch: Batch) -> Tensor:
        if batch.step_sizes is None:
            states = self.gru(inputs[batch.events])[0].flatten(0, 1)
        else:
            states = self.gru(PackedSequence(inputs[batch.events], batch.step_sizes))[0].data
        return self.output(states[batch.places])


def start(device: str) -> torch.device:
    """Do what a process does only once, so that it is not timed."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    found = torch.device("cuda" if device == "gpu" else "cpu")
    # The first optimiser imports PyTorch's compiler.
    torch.optim.Adam([torch.zeros(1, device=found, requires_grad=True)], fused=True).step()
    return found


def train(tensors: Tensors, peer: Peer, recipe: Recipe, device: torch.device) -> Network:
    random = np.random.default_rng(0)
    learned, judged = (
        peer(part, tensors.width, device) for part in (tensors.train, tensors.validation)
    )
    network = Network(tensors.width, recipe.hidden, len(tensors.classes)).to(device)
    adam = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
    epochs = (learned.learning(recipe.batch_size, random) for _ in range(recipe.epochs))
    batches = [batch for epoch in epochs for batch in epoch]
    rounds = np.array_split(np.arange(len(batches)), recipe.validations)
    best_accuracy = -1.0
    for steps, sample in zip(rounds, _samples(judged, random), strict=False):
        for step in steps:
            batch = batches[step]
            adam.zero_grad()
            logits = network(learned.inputs, batch)
            loss = nn.functional.cross_entropy(logits, batch.labels, reduction="sum")
            (loss / recipe.batch_size).backward()
            adam.step()
        with torch.inference_mode():
            hits = [network(judged.inputs, batch).argmax(1) == batch.labels for batch in sample]
        accuracy = torch.cat(hits).float().mean().item()
        if accuracy > best_accuracy:
            best, best_accuracy = copy.deepcopy(network.state_dict()), accuracy
    network.load_state_dict(best)
    return network


def _samples(layout: WholeCases | Prefixes, random: np.random.Generator) -> Iterator[list[Batch]]:
    """The prefixes of each validation, sampled by case as casecast does."""
    counts = np.add.reduceat(layout.part.scored, layout.starts, dtype=int)
    sample: list[Batch] = []
    while True:
        if not sample or counts.sum() > SAMPLE_PER_VALIDATION:
            cases = random.permutation(len(counts))
            cases = cases[np.cumsum(counts[cases]) - counts[cases] < SAMPLE_PER_VALIDATION]
            sample = list(layout.evaluating(cases))
        yield sample


@torch.inference_mode()
def predict(network: Network, tensors: Tensors, peer: Peer, device: torch.device) -> np.ndarray:
    """The probabilities after each scored test prefix, in the fold's order."""
    test = peer(tensors.test, tensors.width, device)
    batches = list(test.evaluating(np.arange(len(test.starts))))
    logits = torch.cat([network(test.inputs, batch) for batch in batches])
    order = np.argsort(np.concatenate([batch.prefixes for batch in batches]))
    return logits.softmax(dim=1).cpu().numpy()[order]
