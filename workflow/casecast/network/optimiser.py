"""AdamW that spends time only on the rows of the input table that a batch uses.

While a row gets no gradient, its moments only decay and its momentum moves it along a known path.
So the steps that it missed are made up at once when it is next needed, and the result is that of
plain AdamW, not of the "lazy" variant that skips them.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from casecast.network.network import Parameters
from casecast.network.recipe import Recipe

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
WARM_UP = 0.05
_FADING = BETA1 / BETA2**0.5
"""The factor by which Adam's step shrinks in each step without a gradient."""

Value = Float[Array, "*rows units"]
Moments = Float[Array, "*rows 2 units"]
"""Both in one array, since XLA compiles a kernel for each array that it writes."""
Pace = Float[Array | np.ndarray, " 3"]
"""The factors on a value and on its momentum, and epsilon, with Adam's bias correction in them."""
Arrears = Float[Array | np.ndarray, "5 rows 1"]
"""For each row, the pace of all the steps that it missed, and the factors on its two moments."""


class State(NamedTuple):
    value: Value
    moments: Moments


OptimiserState = dict[str, State]


def start(parameters: Parameters) -> OptimiserState:
    def unmoved(value: np.ndarray) -> State:
        moments = np.zeros((*value.shape[:-1], 2, value.shape[-1]), np.float32)
        return State(*jax.device_put((value, moments)))

    return {name: unmoved(value) for name, value in parameters.items()}


def update(state: State, gradient: Value, pace: Pace) -> State:
    """One step of AdamW. Biases do not decay."""
    gradient = gradient[..., None, :]
    kept, added = _pair(BETA1, BETA2), _pair((1 - BETA1) * gradient, (1 - BETA2) * gradient**2)
    moments = kept * state.moments + added
    shrink, move, epsilon = pace
    shrink = shrink if state.value.ndim > 1 else 1.0
    return State(_moved(State(state.value, moments), shrink, move, epsilon), moments)


def take_rows(table: State, rows: Int[Array | np.ndarray, " rows"], arrears: Arrears) -> State:
    """Up to date. If they are all rows, as with a narrow table, none has missed a step."""
    if len(rows) == len(table.value):
        return table
    taken = (array.at[rows].get(mode="clip", wrap_negative_indices=False) for array in table)
    return catch_up(State(*taken), arrears)


def put_rows(table: State, rows: Int[Array | np.ndarray, " rows"], new: State) -> State:
    if len(rows) == len(table.value):
        return new
    pairs = zip(table, new, strict=True)
    return State(
        *(old.at[rows].set(n, mode="drop", wrap_negative_indices=False) for old, n in pairs)
    )


def catch_up(rows: State, arrears: Arrears) -> State:
    shrink, move, epsilon, first, second = arrears
    faded = _pair(first[..., None], second[..., None]) * rows.moments
    return State(_moved(rows, shrink, move, epsilon), faded)


def _moved(state: State, shrink: Array | float, move: Array, epsilon: Array) -> Value:
    first, second = jnp.unstack(state.moments, axis=-2)
    return shrink * state.value - move * first / (jnp.sqrt(second) + epsilon)


def _pair(first: Array | float, second: Array | float) -> Moments:
    return jnp.where(jnp.arange(2)[:, None] == 0, first, second)


def learning_rates(recipe: Recipe, steps: int) -> Float[np.ndarray, " steps"]:
    if not recipe.annealed:
        return np.full(steps, recipe.learning_rate)
    progress = (np.arange(steps) + 0.5) / steps
    cosine = (1 + np.cos(np.pi * progress)) / 2
    return recipe.learning_rate * np.minimum(progress / WARM_UP, 1) * cosine


class Ledger:
    """Knows the pace of each step, and which steps each row of the table has missed."""

    def __init__(self, rows: int, rates: np.ndarray, weight_decay: float) -> None:
        count = np.arange(1, len(rates) + 1)
        correction = np.sqrt(1 - BETA2**count)
        shrinks = np.maximum(1 - rates * weight_decay, EPSILON)
        moves = rates * correction / (1 - BETA1**count)
        self.paces = np.column_stack([shrinks, moves, EPSILON * correction]).astype(np.float32)
        self._settled = np.zeros(rows + 1, np.int64)
        self._log_shrink = np.concatenate([[0], np.cumsum(np.log(shrinks))])
        # How far momentum would carry a row that got no gradient from each step to the last.
        self._coasting = np.zeros(len(rates) + 1)
        for step in reversed(range(len(rates))):
            self._coasting[step] = (
                _FADING * (moves[step] + self._coasting[step + 1]) / shrinks[step]
            )

    def arrears(self, rows: Int[np.ndarray, " rows"], done: int) -> Arrears:
        """What brings `rows` up to date once `done` steps have been taken."""
        since = self._settled[rows]
        shrink = np.exp(self._log_shrink[done] - self._log_shrink[since])
        first, second = BETA1 ** (done - since), BETA2 ** (done - since)
        move = shrink * self._coasting[since] - _FADING ** (done - since) * self._coasting[done]
        # Adam adds epsilon after its bias correction, taken here at the mean step of the move.
        epsilon = EPSILON * np.sqrt(1 - BETA2 ** (since + np.minimum(done - since + 1, 16) / 2))
        return np.array([shrink, move, epsilon, first, second], np.float32)[..., None]

    def settle(self, rows: Int[np.ndarray, " rows"], done: int) -> None:
        self._settled[rows] = done
