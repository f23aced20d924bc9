"""AdamW that spends time only on the rows of the input table that a batch uses.

While a row gets no gradient, its moments only decay and its momentum moves it along a known path.
So the steps that it missed are made up at once when it is next needed, and the result is that of
plain AdamW, not of the "lazy" variant that skips them.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from casecast.model.network import TABLE, Network, Parameters
from casecast.model.recipe import Recipe

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
WARM_UP = 0.05
_FADING = BETA1 / BETA2**0.5
"""The factor by which Adam's step shrinks in each step without a gradient."""

Flat = Float[Array, " parameters"]
Arrears = Float[Array | np.ndarray, "5 rows 1"]
"""For each row: the factors on its value, moments and momentum, and the epsilon that applied."""


class Learner(NamedTuple):
    """Parameters and their two moments, in few arrays: XLA compiles a kernel for each."""

    table: Float[Array, "rows 3 units"]
    others: tuple[Flat, Flat, Flat]
    steps: Int[Array, ""]


def start(parameters: Parameters) -> Learner:
    table = np.pad(parameters[TABLE][:, None], ((0, 0), (0, 2), (0, 0)))
    others = np.concatenate([value.ravel() for name, value in parameters.items() if name != TABLE])
    moments = np.zeros_like(others), np.zeros_like(others)
    return Learner(*jax.device_put((table, (others, *moments), np.int32(0))))


def name_parameters(network: Network, table: Array, others: Flat) -> Parameters:
    shapes = {name: shape for name, shape in network.shapes.items() if name != TABLE}
    pieces = jnp.split(others, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
    named = zip(shapes.items(), pieces, strict=True)
    return {TABLE: table} | {name: piece.reshape(shape) for (name, shape), piece in named}


def not_biases(network: Network) -> Bool[Array, " parameters"]:
    shapes = [shape for name, shape in network.shapes.items() if name != TABLE]
    matrices = sum(math.prod(shape) for shape in shapes if len(shape) > 1)
    return jnp.arange(sum(map(math.prod, shapes))) < matrices


def learning_rates(recipe: Recipe, steps: int) -> Float[np.ndarray, " steps"]:
    if not recipe.annealed:
        return np.full(steps, recipe.learning_rate)
    progress = (np.arange(steps) + 0.5) / steps
    cosine = (1 + np.cos(np.pi * progress)) / 2
    return recipe.learning_rate * np.minimum(progress / WARM_UP, 1) * cosine


class Ledger:
    """Keeps track of the steps that each row of the table has missed."""

    def __init__(self, rows: int, rates: np.ndarray, weight_decay: float) -> None:
        self._settled = np.zeros(rows + 1, np.int64)
        shrink = np.maximum(1 - rates * weight_decay, EPSILON)
        self._log_shrink = np.concatenate([[0], np.cumsum(np.log(shrink))])
        count = np.arange(1, len(rates) + 1)
        moves = rates * np.sqrt(1 - BETA2**count) / (1 - BETA1**count)
        # How far momentum would carry a row that got no gradient from each step to the last.
        self._coasting = np.zeros(len(rates) + 1)
        for step in reversed(range(len(rates))):
            self._coasting[step] = _FADING * (moves[step] + self._coasting[step + 1]) / shrink[step]

    def arrears(self, rows: Int[np.ndarray, " rows"], done: int) -> Arrears:
        """What brings `rows` up to date once `done` steps have been taken."""
        since = self._settled[rows]
        shrink = np.exp(self._log_shrink[done] - self._log_shrink[since])
        first, second = BETA1 ** (done - since), BETA2 ** (done - since)
        move = shrink * self._coasting[since] - _FADING ** (done - since) * self._coasting[done]
        # Adam adds epsilon after its bias correction, taken here at the mean step of the move.
        epsilon = EPSILON * np.sqrt(1 - BETA2 ** (since + np.minimum(done - since + 1, 16) / 2))
        return np.array([shrink, first, second, move, epsilon], np.float32)[..., None]

    def settle(self, rows: Int[np.ndarray, " rows"], done: int) -> None:
        self._settled[rows] = done


def catch_up(table: Float[Array, "rows 3 units"], arrears: Arrears) -> tuple[Array, Array, Array]:
    """The rows' values and moments, brought up to date."""
    value, first, second = jnp.unstack(table, axis=1)
    value = arrears[0] * value - arrears[3] * first / (jnp.sqrt(second) + arrears[4])
    return value, arrears[1] * first, arrears[2] * second


def update(
    state: tuple[Array, Array, Array], gradient: Array, count: Array, rate: Array, decay: Array
) -> tuple[Array, Array, Array]:
    """One step of AdamW on a value and its moments."""
    value, *moments = state
    adam = optax.ScaleByAdamState(count, *moments)
    step, adam = optax.scale_by_adam(BETA1, BETA2, EPSILON).update(gradient, adam)
    return value - rate * (step + decay * value), adam.mu, adam.nu
