"""The recurrent network."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, cast

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from casecast.model.cells import CELLS, Cell
from casecast.model.projection import project

Parameters = dict[str, Any]
Recur = Callable[[int, Cell, Array, Array], Array]
"""Takes a layer's number, cell, kernel and gate inputs, and returns its states."""

_OF_FLAX = ("parent", "name")

TABLE = "table"
"""The parameter that has a row for each column of the input vector."""


def rounded(rows: int) -> int:
    """A table's size, rounded up so that similar fits share a compilation."""
    return -(-rows // 32) * 32


class Network(nn.Module):
    width: int
    classes: int
    questions: int
    """Further outputs, each the logit of a yes-or-no answer."""
    cell: str
    layers: int
    hidden: int
    embedding: int
    readout: int

    def __call__(
        self,
        columns: Int[Array, "steps lanes slots"],
        weights: Float[Array, "steps lanes slots"],
        recur: Recur,
        dropout: Float[Array, "steps lanes units"] | float = 1.0,
    ) -> Float[Array, "steps lanes outputs"]:
        x = project(self._get(TABLE), columns, weights) + self._get("input.bias")
        if self.embedding:
            # The gate lets an attribute's meaning depend on the activity and on other attributes.
            x = nn.standardize(x, epsilon=1e-3)
            x *= 1 + jnp.tanh(1.5 * self._dense("mix", x))
        event = x
        for layer in range(self.layers):
            gates = self._dense(f"gates{layer}", x) if layer or self.embedding else x
            x = recur(layer, CELLS[self.cell], self._get(f"recurrent{layer}"), gates)
            x = x[..., : self.hidden]
        x = (jnp.concatenate([x, event], axis=-1) if self.embedding else x) * dropout
        if self.readout:
            x = nn.relu(self._dense("readout", x))
        return self._dense("output", x)

    @nn.nowrap
    def run(self, parameters: Parameters, *arguments: Any) -> Array:
        return cast(Array, self.apply({"params": parameters}, *arguments))

    def _dense(self, name: str, x: Array) -> Array:
        return x @ self._get(f"{name}.kernel") + self._get(f"{name}.bias")

    def _get(self, name: str) -> Array:
        return self.get_variable("params", name)

    @property
    def description(self) -> dict[str, Any]:
        """The arguments that make this network."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in _OF_FLAX}

    @property
    def state_size(self) -> int:
        return CELLS[self.cell].states * self.hidden

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Those of the parameters, with the biases last."""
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
