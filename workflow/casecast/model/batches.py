"""The training input pipeline: packed cases, with their dropout drawn on the host."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from casecast.model.cases import Examples
from casecast.model.lanes import PADDING, pack
from casecast.model.network import Network, rounded
from casecast.model.recipe import Recipe

LANES = 18
"""Few lanes keep them long. XLA's matrix kernel for CPUs takes six rows at a time."""
SHORTEST_LANE = 14


class Batch(NamedTuple):
    rows: Int[np.ndarray, " rows"]
    """The rows of the input table that the batch uses, padded with one past its end."""
    columns: Int[np.ndarray, "steps lanes slots"]
    """Places in `rows`."""
    weights: Float[np.ndarray, "steps lanes slots"]
    starts: Bool[np.ndarray, "steps lanes"]
    labels: Int[np.ndarray, "steps lanes"]
    """-1 where no prefix is scored."""
    answers: Int[np.ndarray, "steps lanes questions"] | None
    waits: Float[np.ndarray, "steps lanes classes"] | None
    dropout: Float[np.ndarray, "steps lanes units"] | None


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
        self.examples, self._network, self._recipe = examples, network, recipe
        self._slot_fields, self._random = np.array(slot_fields), random
        events = recipe.batch_size / examples.scored.mean()
        lanes = int(np.clip(events // SHORTEST_LANE, 1, LANES))
        steps = math.ceil(events / lanes)
        self._packed = np.concatenate(
            [pack(examples, steps, lanes, random) for _ in range(recipe.epochs)]
        )
        self._hiding = np.round(256 * _hiding(examples, network.width, recipe)).astype(np.int16)
        self._blinding = recipe.blind_share / examples.sizes.mean()
        self._table_rows = self._most_rows()

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[Batch]:
        return map(self._batch, self._packed)

    def _most_rows(self) -> int:
        return rounded(max(len(self._used(self.examples.columns[rows])) for rows in self._packed))

    def _used(self, columns: np.ndarray) -> np.ndarray:
        used = np.zeros(self._network.width, bool)
        used[columns] = True
        return np.flatnonzero(used)

    def _batch(self, events: Int[np.ndarray, "steps lanes"]) -> Batch:
        examples, real = self.examples, events != PADDING
        columns, weights = examples.columns[events], examples.weights[events]
        used = self._used(columns)
        rows = np.full(self._table_rows, self._network.width, np.int32)
        rows[: len(used)] = used
        places = np.empty(self._network.width, np.int32)
        places[used] = np.arange(len(used))
        starts = examples.lengths[events] == 1
        if self._hiding.any():
            # The slots of a field share one draw, and the activity is never hidden.
            draws = self._draws((*events.shape, self._slot_fields[-1] + 1))[..., self._slot_fields]
            weights[..., 1:] *= (draws >= self._hiding[columns])[..., 1:]
        if self._blinding:
            steps = np.arange(len(events))[:, None]
            blinded = self._random.random(events.shape) < self._blinding
            since_blinded, since_start = np.maximum.accumulate(steps * [blinded, starts], axis=1)
            weights[since_blinded > since_start, 1:] = 0
        dropout = None
        if share := self._recipe.dropout:
            units = self._network.hidden + self._network.embedding
            dropout = (self._draws((*events.shape, units)) >= 256 * share) / np.float32(1 - share)
        answers = None
        if examples.answers is not None:
            answers = np.where(real[..., None], examples.answers[events], np.int8(-1))
        waits = None
        if examples.waits is not None:
            wait_places, chances = examples.waits
            waits = chances[wait_places[events] * real]
        labels = np.where(real & examples.scored[events], examples.labels[events], -1)
        return Batch(rows, places[columns], weights, starts, labels, answers, waits, dropout)

    def _draws(self, shape: tuple[int, ...]) -> UInt8[np.ndarray, "..."]:
        """Random bytes, which are several times quicker to draw than floats."""
        draws = self._random.bit_generator.random_raw(math.prod(shape) // 8 + 1).view(np.uint8)
        return draws[: math.prod(shape)].reshape(shape)


def _hiding(examples: Examples, width: int, recipe: Recipe) -> Float[np.ndarray, " width"]:
    """The chance that training hides each column of the input vector."""
    counts = np.zeros(width)
    for columns, weights in zip(examples.columns.T, examples.weights.T, strict=True):
        counts += np.bincount(columns, weights, width)
    rarity = recipe.rare_count / np.maximum(counts + recipe.rare_count, 1)
    return 1 - (1 - recipe.attribute_dropout) * (1 - rarity)
