"""The input pipeline of training: packed blocks with their labels and their dropout masks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from casecast.network.architecture import Architecture
from casecast.network.blocks import Block, Cases, Packing
from casecast.network.packing import pack
from casecast.network.recipe import Recipe

LANDMARK_WEIGHT = 0.5
"""How much all landmarks count in the loss, beside all prefixes at their last events."""


class LandmarkBatch(NamedTuple):
    """Prefixes at a time after their last event, with what came after that."""

    rows: Int[np.ndarray, " landmarks"]
    inputs: Float[np.ndarray, "landmarks moment_width"]
    likelihoods: Float[np.ndarray, "landmarks classes"]
    """For each class, the likelihood of what was seen: one-hot once the next activity has come."""
    binary_labels: Int[np.ndarray, "landmarks binary_outputs"]
    weights: Float[np.ndarray, "landmarks 1+binary_outputs"]
    """In the loss of the next activity, and of each binary output. 0 where it is unknown."""


@dataclass(frozen=True)
class Examples(Cases):
    """Cases with what came after each prefix."""

    labels: Int[np.ndarray, " events"]
    scored: Bool[np.ndarray, " events"]
    binary_labels: Int[np.ndarray, "events binary_outputs"] | None = None
    """1, 0, or -1 where the log does not say."""
    partial_labels: tuple[Int[np.ndarray, " some"], Float[np.ndarray, "some classes"]] | None = None
    """Some prefixes without a label and, for each class, the likelihood of what was seen."""
    landmarks: LandmarkBatch | None = None


class Batch(NamedTuple):
    block: Block
    counts: Float[np.ndarray, "positions classes"]
    """How often each class followed the scored prefixes at each position."""
    binary_labels: Int[np.ndarray, "positions binary_outputs"] | None
    partial_labels: Float[np.ndarray, "positions classes"] | None
    """All ones, which say nothing, where a prefix has no partial label."""
    dropout: Float[np.ndarray, "positions units"] | None
    landmarks: LandmarkBatch | None = None
    """Their `rows` are positions in the block."""


class Batches:
    """Every batch of every epoch."""

    def __init__(
        self,
        examples: Examples,
        slot_fields: list[int],
        architecture: Architecture,
        recipe: Recipe,
        random: np.random.Generator,
    ) -> None:
        self.examples, self._architecture = examples, architecture
        self._recipe, self._random, self._slot_fields = recipe, random, np.array(slot_fields)
        self._dropped = np.round(256 * self._input_dropout()).astype(np.int16)
        self._masks_inputs = bool(self._dropped.any() or recipe.suffix_dropout)
        # Prefixes can be merged only if their inputs stay equal and their labels add up.
        merge = not (self._masks_inputs or recipe.dropout or examples.partial_labels)
        merge &= examples.binary_labels is None
        wanted = recipe.batch_size / examples.scored.mean()
        self._epochs = pack(examples, wanted, recipe.epochs, merge, random)
        self.carry_size = self._epochs[0].carry_size

    def __len__(self) -> int:
        return sum(map(len, self._epochs))

    def __iter__(self) -> Iterator[Batch]:
        examples, binary_labels, partial_labels = self.examples, None, None
        if examples.partial_labels:
            prefixes, likelihoods = examples.partial_labels
            likelihoods = np.vstack([likelihoods, np.ones(likelihoods.shape[1], np.float32)])
            likelihood_of = np.full(len(examples.lengths), -1, np.int32)
            likelihood_of[prefixes] = np.arange(len(prefixes))
        for packing in self._epochs:
            in_suffix = self._dropped_suffixes()
            blocks = packing, packing.events, packing.filled(), self._counts(packing)
            for landmarks, block, events, filled, counts in zip(
                self._landmarks(packing), *blocks, strict=True
            ):
                if self._masks_inputs:
                    mask = self._input_mask(block.columns, in_suffix[events])
                    block = block._replace(weights=block.weights * mask)
                if examples.binary_labels is not None:
                    binary_labels = examples.binary_labels[events]
                    binary_labels[~filled] = -1
                if examples.partial_labels:
                    partial_labels = likelihoods[np.where(filled, likelihood_of[events], -1)]
                dropout = self._dropout(len(events))
                yield Batch(block, counts, binary_labels, partial_labels, dropout, landmarks)

    def _landmarks(self, packing: Packing) -> Iterator[LandmarkBatch | None]:
        """For each block, a sample of one size from those in it, weighted to stand for them all."""
        if (landmarks := self.examples.landmarks) is None:
            yield from [None] * len(packing)
            return
        blocks, positions = np.divmod(packing.positions[landmarks.rows], packing.block_size)
        order, counts = (
            np.argsort(blocks, kind="stable"),
            np.bincount(blocks, minlength=len(packing)),
        )
        size = packing.block_size // 2 + 1
        scale = LANDMARK_WEIGHT * self.examples.scored.sum() / len(order) / size
        for start, count in zip(np.cumsum(counts) - counts, counts, strict=True):
            places = start + (np.arange(size) + self._random.random()) * count / size
            chosen = order.take(places.astype(int), mode="clip")
            *labelled, weights = (array[chosen] for array in landmarks[1:])
            weights *= np.float32(scale * count)
            yield LandmarkBatch(positions[chosen].astype(np.int32), *labelled, weights)  # type: ignore[call-arg]

    def _counts(self, packing: Packing) -> Iterator[np.ndarray]:
        classes, labels = self._architecture.classes, self.examples.labels
        learned, size = self.examples.scored & (labels >= 0), packing.block_size * classes
        cells = np.sort(packing.positions[learned] * np.int64(classes) + labels[learned])
        for some in np.split(cells, np.searchsorted(cells, size * np.arange(1, len(packing)))):
            yield np.bincount(some % size, minlength=size).astype(np.float32).reshape(-1, classes)

    def _input_dropout(self) -> Float[np.ndarray, " width"]:
        """The chance that each column of the input vector is dropped."""
        recipe, counts = self._recipe, np.zeros(self._architecture.width)
        for columns, weights in zip(self.examples.columns.T, self.examples.weights.T, strict=True):
            counts += np.bincount(columns, weights, len(counts))
        rarity = recipe.rare_count / np.maximum(counts + recipe.rare_count, 1)
        return 1 - (1 - recipe.attribute_dropout) * (1 - rarity)

    def _dropped_suffixes(self) -> Bool[np.ndarray, " events"]:
        """For one epoch, the events that show only their activity."""
        lengths = self.examples.lengths
        events = np.arange(len(lengths))
        chance = self._recipe.suffix_dropout / self.examples.sizes.mean()
        begins = (self._random.random(len(events)) < chance) & (lengths > 1)
        return np.maximum.accumulate(np.where(begins, events, -1)) > events - lengths

    def _input_mask(
        self, columns: Int[np.ndarray, "slots positions"], in_suffix: Bool[np.ndarray, " positions"]
    ) -> Bool[np.ndarray, "slots positions"]:
        """The slots of a field share one draw, and the activity is never dropped."""
        draws = self._bytes(int(self._slot_fields[-1]) + 1, len(in_suffix))[self._slot_fields]
        kept = (draws >= self._dropped[columns]) & ~in_suffix
        kept[0] = True
        return kept

    def _dropout(self, positions: int) -> Float[np.ndarray, "positions units"] | None:
        if not (share := self._recipe.dropout):
            return None
        units = self._architecture.hidden + self._architecture.embedding
        return (self._bytes(positions, units) >= 256 * share) / np.float32(1 - share)

    def _bytes(self, *shape: int) -> UInt8[np.ndarray, "..."]:
        """Random bytes, which are several times quicker to draw than floats."""
        draws = self._random.bit_generator.random_raw(math.prod(shape) // 8 + 1).view(np.uint8)
        return draws[: math.prod(shape)].reshape(shape)
