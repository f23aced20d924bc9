"""The training input pipeline: packed blocks, their noise, and what they should predict."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from casecast.network.blocks import Block, Layout
from casecast.network.cases import Examples
from casecast.network.network import Network, rounded
from casecast.network.noise import Noise
from casecast.network.packing import pack
from casecast.network.recipe import Recipe


class Batch(NamedTuple):
    rows: Int[np.ndarray, " rows"]
    """The rows of the input table that the batch uses, padded with one past its end."""
    block: Block
    """Its columns are positions in `rows`."""
    counts: Float[np.ndarray, "places classes"]
    """How often each class followed the scored prefixes in each place."""
    answers: Int[np.ndarray, "places questions"] | None
    waits: Float[np.ndarray, "places classes"] | None
    dropout: Float[np.ndarray, "places units"] | None


class Batches:
    """Every batch of every epoch."""

    def __init__(
        self,
        examples: Examples,
        slot_fields: list[int],
        network: Network,
        recipe: Recipe,
        random: np.random.Generator,
    ) -> None:
        self.examples, self._network = examples, network
        self._noise = Noise(examples, slot_fields, network, recipe, random)
        # Prefixes can be merged only if their inputs stay equal and their targets add up.
        merge = self._noise.silent and examples.answers is None and examples.waits is None
        wanted = recipe.batch_size / examples.scored.mean()
        self._epochs = pack(examples, wanted, recipe.epochs, merge, random)
        self.home_count = self._epochs[0].home_count
        blocks = (events for layout in self._epochs for events in layout.events)
        self._most_rows = rounded(max(len(self._used(examples.columns[at])) for at in blocks))

    def __len__(self) -> int:
        return sum(map(len, self._epochs))

    def __iter__(self) -> Iterator[Batch]:
        for layout in self._epochs:
            blind = self._noise.blind()
            each = zip(layout, layout.events, layout.filled(), self._counts(layout), strict=True)
            for block, events, filled, counts in each:
                rows, columns = self._renumber(block.columns)
                weights = block.weights * self._noise.shown(block.columns, blind[events])
                block = block._replace(columns=columns, weights=weights)
                extras = self._answers_and_waits(events, filled)
                yield Batch(rows, block, counts, *extras, self._noise.dropout(layout.block_size))

    def _counts(self, layout: Layout) -> Iterator[np.ndarray]:
        classes, labels = self._network.classes, self.examples.labels
        learned, size = self.examples.scored & (labels >= 0), layout.block_size * classes
        cells = np.sort(layout.places[learned] * np.int64(classes) + labels[learned])
        for some in np.split(cells, np.searchsorted(cells, size * np.arange(1, len(layout)))):
            yield np.bincount(some % size, minlength=size).astype(np.float32).reshape(-1, classes)

    def _answers_and_waits(
        self, events: np.ndarray, filled: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        answers = waits = None
        if self.examples.answers is not None:
            answers = np.where(filled[:, None], self.examples.answers[events], np.int8(-1))
        if self.examples.waits is not None:
            rows, chances = self.examples.waits
            waits = chances[rows[events] * filled]
        return answers, waits

    def _used(self, columns: np.ndarray) -> np.ndarray:
        used = np.zeros(self._network.width, bool)
        used[columns] = True
        return np.flatnonzero(used)

    def _renumber(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The table's rows for a batch, and its columns as positions among them."""
        width = self._network.width
        if 2 * self._most_rows >= width:
            # Picking rows out would cost more than it saves.
            return np.arange(width, dtype=np.int32), columns
        used = self._used(columns)
        rows, positions = np.full(self._most_rows, width, np.int32), np.empty(width, np.int32)
        rows[: len(used)], positions[used] = used, np.arange(len(used))
        return rows, positions[columns]
