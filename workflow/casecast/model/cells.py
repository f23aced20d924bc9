"""Recurrent cells, less their matrix products.

A cell takes what the input and the previous output add to its gates, and the previous state. It
returns the next state, which begins with the output.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

Gates = Float[Array, "lanes gates"]
State = Float[Array, "lanes state"]


class Cell(NamedTuple):
    step: Callable[[Gates, Gates, State], State]
    gates: int
    states: int


def _gru(from_input: Gates, from_output: Gates, state: State) -> State:
    input_reset, input_update, input_new = jnp.split(from_input, 3, axis=-1)
    output_reset, output_update, output_new = jnp.split(from_output, 3, axis=-1)
    reset = _sigmoid(input_reset + output_reset)
    update = _sigmoid(input_update + output_update)
    new = jnp.tanh(input_new + reset * output_new)
    return new + update * (state - new)


def _lstm(from_input: Gates, from_output: Gates, state: State) -> State:
    write, keep, new, show = jnp.split(from_input + from_output, 4, axis=-1)
    _, memory = jnp.split(state, 2, axis=-1)
    memory = _sigmoid(keep) * memory + _sigmoid(write) * jnp.tanh(new)
    return jnp.concatenate([_sigmoid(show) * jnp.tanh(memory), memory], axis=-1)


def _sigmoid(x: Array) -> Array:
    """By tanh, which XLA computes faster than an exponential."""
    return 0.5 * jnp.tanh(0.5 * x) + 0.5


CELLS = {"gru": Cell(_gru, gates=3, states=1), "lstm": Cell(_lstm, gates=4, states=2)}
