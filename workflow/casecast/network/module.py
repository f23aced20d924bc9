"""The network as a Flax module that runs one block of events."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from casecast.network.blocks import Block
from casecast.network.cells import Cell
from casecast.network.gradients import IN_BOUNDS, multiply, project
from casecast.network.network import TABLE, Bound, Network, Parameters
from casecast.network.recurrence import scan

Homes = dict[str, Float[Array, "homes state"]]
"""For each layer, the states that one block leaves to the next."""
Dropout = Float[Array | np.ndarray, "places units"] | None
Outputs = Float[Array, "places outputs"]


class Recurrent(nn.Module):
    network: Network

    def __call__(self, block: Block, dropout: Dropout = None) -> Outputs:
        def recur(layer: int, cell: Cell, kernel: Array, gates: Array) -> Array:
            states = jnp.pad(self.get_variable("homes", str(layer)), ((len(gates), 0), (0, 0)))
            states = scan(cell, kernel, gates, states, block.parents)
            self.put_variable("homes", str(layer), states.at[block.keeps].get(**IN_BOUNDS))
            return states[: len(gates), : len(kernel)]

        bound = Bound(dict(self.variables["params"]), multiply)
        projected = project(bound.parameters[TABLE], block.columns, block.weights)
        x = self.network.read_in(bound, projected, recur)
        return self.network.read_out(bound, x if dropout is None else x * dropout)


def run(
    network: Network, parameters: Parameters, homes: Homes, block: Block, dropout: Dropout = None
) -> tuple[Outputs, Homes]:
    variables = {"params": parameters, "homes": homes}
    outputs, changed = Recurrent(network).apply(variables, block, dropout, mutable="homes")
    return outputs, changed["homes"]


def empty_homes(network: Network, count: int) -> Homes:
    shape = (count, network.state_size)
    return jax.device_put({str(n): np.zeros(shape, np.float32) for n in range(network.layers)})
