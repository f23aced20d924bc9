"""The recurrent network: its sizes, its parameters and its layers, for JAX or NumPy."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from casecast.network.cells import CELLS, Cell, Values, tanh

Parameters = dict[str, Values]
Recur = Callable[[int, Cell, Values, Values], Values]
"""Takes a layer's number, cell, kernel and gate inputs, and returns its outputs."""

TABLE = "table"
"""The parameter that has a row for each column of the input vector."""


def rounded(rows: int) -> int:
    """A table's size, rounded up so that similar fits share a compilation."""
    return -(-rows // 32) * 32


@dataclass(frozen=True)
class Bound:
    """Parameters, with the matrix product that suits their library."""

    parameters: Parameters
    multiply: Callable[[Values, Values], Values]

    def dense(self, name: str, x: Values) -> Values:
        return self.multiply(x, self.parameters[f"{name}.kernel"]) + self.parameters[f"{name}.bias"]


@dataclass(frozen=True)
class Network:
    width: int
    classes: int
    questions: int
    """Further outputs, each the logit of a yes-or-no answer."""
    cell: str
    layers: int
    hidden: int
    embedding: int
    readout: int

    def read_in(self, bound: Bound, projected: Values, recur: Recur) -> Values:
        """What is known after events, given the products of their input vectors and the table."""
        xp = projected.__array_namespace__()
        x = projected + bound.parameters["input.bias"]
        if self.embedding:
            x -= x.mean(axis=-1, keepdims=True)
            x /= xp.sqrt((x * x).mean(axis=-1, keepdims=True) + 1e-3)
            # The gate lets an attribute's meaning depend on the activity and on other attributes.
            x *= 1 + tanh(1.5 * bound.dense("mix", x))
        event = x
        for layer in range(self.layers):
            gates = bound.dense(f"gates{layer}", x) if layer or self.embedding else x
            x = recur(layer, CELLS[self.cell], bound.parameters[f"recurrent{layer}"], gates)
        return xp.concat([x, event], axis=-1) if self.embedding else x

    def read_out(self, bound: Bound, x: Values) -> Values:
        """The logits, from what `read_in` gives."""
        if self.readout:
            x = bound.dense("readout", x)
            x = x.__array_namespace__().where(x > 0, x, 0)
        return bound.dense("output", x)

    @property
    def description(self) -> dict[str, Any]:
        """The arguments that make this network."""
        return asdict(self)

    @property
    def state_size(self) -> int:
        return CELLS[self.cell].parts * self.hidden

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Those of the parameters."""
        gates = CELLS[self.cell].gates * self.hidden
        dense = {f"gates{layer}": (self.hidden, gates) for layer in range(1, self.layers)}
        if self.embedding:
            dense["mix"] = (self.embedding, self.embedding)
            dense["gates0"] = (self.embedding, gates)
        if self.readout:
            dense["readout"] = (self.hidden + self.embedding, self.readout)
        last = self.readout or self.hidden + self.embedding
        dense["output"] = (last, self.classes + self.questions)
        return {
            TABLE: (self.width, self.embedding or gates),
            **{f"recurrent{layer}": (self.hidden, gates) for layer in range(self.layers)},
            **{f"{name}.kernel": shape for name, shape in dense.items()},
            "input.bias": (self.embedding or gates,),
            **{f"{name}.bias": shape[1:] for name, shape in dense.items()},
        }


@dataclass(frozen=True)
class TrainedNetwork:
    network: Network
    parameters: Parameters


def initialise(
    network: Network, random: np.random.Generator, answers: np.ndarray | None = None
) -> Parameters:
    """Draw parameters with numpy: compiling JAX's generator takes longer than a small fit."""

    def draw(name: str, shape: tuple[int, ...]) -> np.ndarray:
        bound = (network.hidden if name == TABLE else shape[0]) ** -0.5 * (len(shape) > 1)
        return random.uniform(-bound, bound, shape).astype(np.float32)

    parameters = {name: draw(name, shape) for name, shape in network.shapes.items()}
    if answers is not None:
        # Each question starts at its usual answer, which a short fit would not reach by itself.
        yes, no = ((answers == answer).sum(axis=0) + 0.5 for answer in (1, 0))
        parameters["output.bias"][network.classes :] = np.log(yes / no)
    return parameters
