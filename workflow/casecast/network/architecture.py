"""What the Flax module and the NumPy inference share: the network's sizes and its cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Values = Any
"""An array of JAX or of NumPy. Naming JAX's type would import JAX, which forecasts do without."""
Parts = Sequence[Values]
Parameters = dict[str, dict[str, Values]]
"""Flax's tree: for each layer, its arrays by name."""

NORM_EPSILON = 1e-3


@dataclass(frozen=True)
class Architecture:
    width: int
    """The size of an event's input vector."""
    classes: int
    binary_outputs: int
    """The outputs after those of the classes. Each is the logit of a hazard or of an outcome."""
    cell: str
    layers: int
    hidden: int
    embedding: int
    readout: int
    moment_width: int = 0
    """The size of the vector that tells the heads how long a case has been idle, and when."""

    @property
    def state_size(self) -> int:
        return CELLS[self.cell].parts * self.hidden


@dataclass(frozen=True)
class TrainedNetwork:
    architecture: Architecture
    parameters: Parameters


class Cell(NamedTuple):
    """A recurrent cell without its matrix products."""

    step: Callable[[Parts, Parts, Parts], Parts]
    """Takes what the input and the previous output add to each gate, and the parts of the previous
    hidden state. Returns the parts of the next state, the first of which is the output."""
    gates: int
    parts: int


def _gru(from_input: Parts, from_output: Parts, state: Parts) -> Parts:
    reset = _sigmoid(from_input[0] + from_output[0])
    update = _sigmoid(from_input[1] + from_output[1])
    new = _tanh(from_input[2] + reset * from_output[2])
    return [new + update * (state[0] - new)]


def _lstm(from_input: Parts, from_output: Parts, state: Parts) -> Parts:
    write, keep, new, show = (x + h for x, h in zip(from_input, from_output, strict=True))
    memory = _sigmoid(keep) * state[1] + _sigmoid(write) * _tanh(new)
    return [_sigmoid(show) * _tanh(memory), memory]


def _sigmoid(x: Values) -> Values:
    """By tanh, which is quicker than an exponential and cannot overflow."""
    return 0.5 * _tanh(0.5 * x) + 0.5


def _tanh(x: Values) -> Values:
    return x.__array_namespace__().tanh(x)


CELLS = {"gru": Cell(_gru, gates=3, parts=1), "lstm": Cell(_lstm, gates=4, parts=2)}
