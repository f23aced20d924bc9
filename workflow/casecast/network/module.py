"""The network as a Flax module. One call runs one block of events."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from casecast.network.architecture import (
    CELLS,
    NORM_EPSILON,
    Architecture,
    Cell,
    Parameters,
    TrainedNetwork,
)
from casecast.network.blocks import Block, MomentInputs, Packing
from casecast.network.gradients import IN_BOUNDS, matmul, recur, sparse_matmul

COMPILER_OPTIONS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE"}
"""Keeps matrix products from YNNPACK, with which a fit takes a fifth longer on AVX2."""

Carry = list[Float[Array, "carried state"]]
"""For each layer, the hidden states that one block hands to the next."""
Dropout = Float[Array | np.ndarray, "positions units"] | None


class Network(nn.Module):
    architecture: Architecture

    def setup(self) -> None:
        sizes, cell = self.architecture, CELLS[self.architecture.cell]
        gates = cell.gates * sizes.hidden
        self.embed = SparseDense(sizes.width, sizes.embedding or gates)
        self.norm = nn.LayerNorm(NORM_EPSILON, use_bias=False, use_scale=False)
        self.mix = _dense(sizes.embedding)
        self.gates = [_dense(gates) for _ in range(sizes.layers)]
        self.recurrent = [Recurrent(cell, sizes.hidden) for _ in range(sizes.layers)]
        self.readout = _dense(sizes.readout)
        self.output = _dense(sizes.classes + sizes.binary_outputs)
        self.moment = _dense(sizes.readout or sizes.classes + sizes.binary_outputs)

    def __call__(
        self,
        block: Block,
        carry: Carry,
        dropout: Dropout = None,
        moments: MomentInputs | None = None,
    ) -> tuple[Float[Array, "positions+moments outputs"], Carry]:
        """The logits after each event of the block and at the later `moments`, and the carry."""
        sizes, carried = self.architecture, []
        x = self.embed(block)
        if sizes.embedding:
            x = self.norm(x)
            # The gate lets an attribute's meaning depend on the activity and on other attributes.
            x *= 1 + jnp.tanh(1.5 * self.mix(x))
        event = x
        for layer in range(sizes.layers):
            gates = self.gates[layer](x) if layer or sizes.embedding else x
            x, states = self.recurrent[layer](gates, block, carry[layer])
            carried.append(states)
        if sizes.embedding:
            x = jnp.hstack([x, event])
        if dropout is not None:
            x *= dropout
        x = self.readout(x) if sizes.readout else self.output(x)
        if moments is not None:
            x = jnp.vstack(
                [x, x.at[moments.positions].get(**IN_BOUNDS) + self.moment(moments.inputs)]
            )
        return self.output(nn.relu(x)) if sizes.readout else x, carried


class SparseDense(nn.Module):
    """A dense layer on input vectors that are held by their active columns."""

    width: int
    features: int

    @nn.compact
    def __call__(self, block: Block) -> Float[Array, "positions features"]:
        kernel = self.param("kernel", nn.linear.default_kernel_init, (self.width, self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        return sparse_matmul(kernel, block.columns, block.weights) + bias


class Recurrent(nn.Module):
    cell: Cell
    hidden: int

    @nn.compact
    def __call__(self, gates: Array, block: Block, carry: Array) -> tuple[Array, Array]:
        kernel = self.param("kernel", nn.linear.default_kernel_init, (self.hidden, gates.shape[1]))
        states = jnp.pad(carry, ((len(gates), 0), (0, 0)))
        states = recur(self.cell, kernel, gates, states, block.parents)
        return states[: len(gates), : self.hidden], states.at[block.carried].get(**IN_BOUNDS)


def _dense(features: int) -> nn.Dense:
    return nn.Dense(features, dot_general=lambda x, kernel, *_, **__: matmul(x, kernel))


def initial_carry(architecture: Architecture, size: int) -> Carry:
    zeros = [np.zeros((size, architecture.state_size), np.float32)] * architecture.layers
    return jax.device_put(zeros, may_alias=False)


def initial_parameters(architecture: Architecture, random: np.random.Generator) -> Parameters:
    """Flax gives the shapes and NumPy the values: JAX's generator is slow to compile."""
    one = np.zeros((1, 1), np.int32)
    block, carry = Block(one, one * 1.0, one, one[0]), initial_carry(architecture, 1)
    width, init = architecture.moment_width, Network(architecture).init
    moments = MomentInputs(one[0], np.zeros((1, width), np.float32)) if width else None
    shapes = jax.eval_shape(lambda: init(jax.random.key(0), block, carry, None, moments))

    def draw(layer: str, shape: tuple[int, ...]) -> np.ndarray:
        # Few inputs are active at once, so the first layer's scale does not follow their number.
        fan_in = architecture.hidden if layer == "embed" else shape[0]
        bound = fan_in**-0.5 if len(shape) > 1 else 0
        return random.uniform(-bound, bound, shape).astype(np.float32)

    return {
        layer: {name: draw(layer, array.shape) for name, array in arrays.items()}
        for layer, arrays in shapes["params"].items()
    }


@jax.jit(static_argnums=0, donate_argnums=3, compiler_options=COMPILER_OPTIONS)
def _apply(
    architecture: Architecture, parameters: Parameters, block: Block, carry: Carry
) -> tuple[Array, Carry]:
    return Network(architecture).apply({"params": parameters}, block, carry)  # type: ignore[return-value]


def class_logits(
    trained: TrainedNetwork, packing: Packing, events: Int[np.ndarray, " prefixes"]
) -> Float[np.ndarray, "prefixes classes"]:
    """The logits of the next activity after the prefixes that end at `events`."""
    architecture, parameters = trained.architecture, jax.device_put(trained.parameters)
    carry = initial_carry(architecture, packing.carry_size)
    blocks, positions = np.divmod(packing.positions[events], packing.block_size)
    order = np.argsort(blocks, kind="stable")
    by_block = np.split(order, np.searchsorted(blocks[order], np.arange(1, len(packing))))
    found = np.empty((len(events), architecture.classes), np.float32)
    for block, wanted in zip(packing, by_block, strict=True):
        logits, carry = _apply(architecture, parameters, block, carry)
        found[wanted] = np.asarray(logits)[positions[wanted], : architecture.classes]
    return found


def lane_count() -> int:
    """For inference. A CPU is at full speed with few lanes, and more would only add padding."""
    # Unlike the default backend, a new array's device heeds `jax.default_device`.
    return 18 if jax.device_put(0).device.platform == "cpu" else 512
