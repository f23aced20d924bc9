"""Recurrent cells, less their matrix products, for arrays of JAX or of NumPy.

A cell takes what the input and the previous output add to each of its gates, and the parts of the
previous state. It returns those of the next state, the first of which is the output.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Values = Any
"""An array of either library. Naming JAX's type would import JAX, which forecasts do without."""
Parts = Sequence[Values]


class Cell(NamedTuple):
    step: Callable[[Parts, Parts, Parts], Parts]
    gates: int
    parts: int


def _gru(from_input: Parts, from_output: Parts, state: Parts) -> Parts:
    reset = _sigmoid(from_input[0] + from_output[0])
    update = _sigmoid(from_input[1] + from_output[1])
    new = tanh(from_input[2] + reset * from_output[2])
    return [new + update * (state[0] - new)]


def _lstm(from_input: Parts, from_output: Parts, state: Parts) -> Parts:
    write, keep, new, show = (x + h for x, h in zip(from_input, from_output, strict=True))
    memory = _sigmoid(keep) * state[1] + _sigmoid(write) * tanh(new)
    return [_sigmoid(show) * tanh(memory), memory]


def _sigmoid(x: Values) -> Values:
    """By tanh, which is quicker than an exponential and cannot overflow."""
    return 0.5 * tanh(0.5 * x) + 0.5


def tanh(x: Values) -> Values:
    return x.__array_namespace__().tanh(x)


CELLS = {"gru": Cell(_gru, gates=3, parts=1), "lstm": Cell(_lstm, gates=4, parts=2)}
