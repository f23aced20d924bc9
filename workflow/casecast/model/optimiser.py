"""AdamW that spends time only on the rows of the input table that a batch uses.

While a row gets no gradient, its moments only decay and its momentum moves it along a known path.
So the steps that it missed are made up at once when it is next needed, and the result is that of
plain AdamW, not of the "lazy" variant that skips them.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from casecast.model.network import TABLE, Parameters
from casecast.model.recipe import Recipe

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
WARM_UP = 0.05
_FADING = BETA1 / BETA2**0.5
"""The factor by which Adam's step shrinks in each step without a gradient."""

Arrears = Float[Array | np.ndarray, "5 rows 1"]
"""For each row: the factors on its value, moments and momentum, and the epsilon that applied."""


class Learner(NamedTuple):
    parameters: Parameters
    adam: optax.ScaleByAdamState


def start(parameters: Parameters) -> Learner:
    zeros = [jax.tree.map(np.zeros_like, parameters) for _ in range(2)]
    return jax.device_put(Learner(parameters, optax.ScaleByAdamState(np.int32(0), *zeros)))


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


def take_rows(learner: Learner, rows: Int[Array, " rows"], arrears: Arrears) -> Learner:
    """The learner with only these rows in its table, brought up to date."""
    value, first, second = (table.at[rows].get(mode="clip") for table in _tables(learner))
    value = arrears[0] * value - arrears[3] * first / (jnp.sqrt(second) + arrears[4])
    return _with_tables(learner, value, arrears[1] * first, arrears[2] * second)


def put_rows(learner: Learner, rows: Int[Array, " rows"], taken: Learner) -> Learner:
    """The reverse of `take_rows`. Rows past the table's end are padding."""
    pairs = zip(_tables(learner), _tables(taken), strict=True)
    return _with_tables(taken, *(whole.at[rows].set(part, mode="drop") for whole, part in pairs))


def update(learner: Learner, gradients: Parameters, rate: Array, weight_decay: Array) -> Learner:
    steps, adam = optax.scale_by_adam(BETA1, BETA2, EPSILON).update(gradients, learner.adam)

    def move(value: Array, step: Array) -> Array:
        return value - rate * (step + weight_decay * value if value.ndim > 1 else step)

    return Learner(jax.tree.map(move, learner.parameters, steps), adam)


def _tables(learner: Learner) -> tuple[Array, Array, Array]:
    return learner.parameters[TABLE], learner.adam.mu[TABLE], learner.adam.nu[TABLE]


def _with_tables(learner: Learner, *tables: Array) -> Learner:
    trees = (learner.parameters, learner.adam.mu, learner.adam.nu)
    parameters, mu, nu = (tree | {TABLE: table} for tree, table in zip(trees, tables, strict=True))
    return Learner(parameters, optax.ScaleByAdamState(learner.adam.count, mu, nu))
