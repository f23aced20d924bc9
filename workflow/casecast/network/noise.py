"""What training hides from the network, drawn on the host."""

import math

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from casecast.network.cases import Cases
from casecast.network.network import Network
from casecast.network.recipe import Recipe


class Noise:
    def __init__(
        self,
        cases: Cases,
        slot_fields: list[int],
        network: Network,
        recipe: Recipe,
        random: np.random.Generator,
    ) -> None:
        self._cases, self._recipe, self._random = cases, recipe, random
        self._slot_fields, self._units = np.array(slot_fields), network.hidden + network.embedding
        self._hiding = np.round(256 * _hiding(cases, network.width, recipe)).astype(np.int16)

    @property
    def silent(self) -> bool:
        return not (self._hiding.any() or self._recipe.blind_share or self._recipe.dropout)

    def blind(self) -> Bool[np.ndarray, " events"]:
        """For one epoch, the events that are known by their activity alone."""
        lengths = self._cases.lengths
        events = np.arange(len(lengths))
        chance = self._recipe.blind_share / self._cases.sizes.mean()
        blinded = (self._random.random(len(events)) < chance) & (lengths > 1)
        return np.maximum.accumulate(np.where(blinded, events, -1)) > events - lengths

    def shown(
        self, columns: Int[np.ndarray, "slots places"], blind: Bool[np.ndarray, " places"]
    ) -> Bool[np.ndarray, "slots places"]:
        """The slots of a field share one draw, and the activity is never hidden."""
        draws = self._draws(self._slot_fields[-1] + 1, len(blind))[self._slot_fields]
        shown = (draws >= self._hiding[columns]) & ~blind
        shown[0] = True
        return shown

    def dropout(self, places: int) -> Float[np.ndarray, "places units"] | None:
        if not (share := self._recipe.dropout):
            return None
        return (self._draws(places, self._units) >= 256 * share) / np.float32(1 - share)

    def _draws(self, *shape: int) -> UInt8[np.ndarray, "..."]:
        """Random bytes, which are several times quicker to draw than floats."""
        draws = self._random.bit_generator.random_raw(math.prod(shape) // 8 + 1).view(np.uint8)
        return draws[: math.prod(shape)].reshape(shape)


def _hiding(cases: Cases, width: int, recipe: Recipe) -> Float[np.ndarray, " width"]:
    """The chance that training hides each column of the input vector."""
    counts = np.zeros(width)
    for columns, weights in zip(cases.columns.T, cases.weights.T, strict=True):
        counts += np.bincount(columns, weights, width)
    rarity = recipe.rare_count / np.maximum(counts + recipe.rare_count, 1)
    return 1 - (1 - recipe.attribute_dropout) * (1 - rarity)
