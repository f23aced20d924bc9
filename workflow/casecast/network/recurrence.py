"""Running a cell over a block, a step at a time, and its gradient."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from casecast.network.cells import Cell, Parts
from casecast.network.gradients import IN_BOUNDS, transposed

Kernel = Float[Array, "hidden gates"]
Gates = Float[Array, "places gates"]
States = Float[Array, "places+homes state"]
Parents = Int[Array, "steps lanes"]
_Saved = tuple[Kernel, Gates, Gates, States, Parents]


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def scan(cell: Cell, kernel: Kernel, gates: Gates, states: States, parents: Parents) -> States:
    """`states` with its places filled in. `gates` is what the input adds to the gates."""
    return _forward(cell, kernel, gates, states, parents)[0]


def _forward(
    cell: Cell, kernel: Kernel, gates: Gates, states: States, parents: Parents
) -> tuple[States, _Saved]:
    def advance(number: Array, carried: tuple[States, Gates]) -> tuple[States, Gates]:
        states, products = carried
        step = _Step(number, parents, len(kernel))
        before = jnp.split(states.at[step.parents].get(**IN_BOUNDS), cell.parts, axis=1)
        product = before[0] @ kernel
        after = cell.step(step.read(gates), jnp.split(product, cell.gates, axis=1), before)
        return step.write(states, after), step.write(products, [product])

    products = jnp.zeros_like(gates)
    states, products = jax.lax.fori_loop(0, len(parents), advance, (states, products))
    return states, (kernel, gates, products, states, parents)


def _backward(cell: Cell, saved: _Saved, d_states: States) -> tuple[Kernel, Gates, None, None]:
    """Unlike JAX's own gradient of a loop, this takes the kernel's as one product at the end."""
    kernel, gates, products, states, parents = saved
    hidden, back = len(kernel), transposed(kernel)

    def retreat(done: Array, carried: tuple[States, Gates, Gates]) -> tuple[States, Gates, Gates]:
        d_states, gates, products = carried
        step = _Step(len(parents) - 1 - done, parents, hidden)
        before = jnp.split(states.at[step.parents].get(**IN_BOUNDS), cell.parts, axis=1)
        _, pull_back = jax.vjp(cell.step, step.read(gates), step.read(products), before)
        d_gate, d_product, d_before = pull_back(step.read(d_states))
        d_before[0] += jnp.hstack(d_product) @ back
        d_states = d_states.at[step.parents].add(jnp.hstack(d_before), **IN_BOUNDS)
        return d_states, step.write(gates, d_gate), step.write(products, d_product)

    # A step's gradients take the place of its values, which are not needed again.
    start = d_states, gates, products
    _, d_gates, d_products = jax.lax.fori_loop(0, len(parents), retreat, start)
    outputs = states.at[parents.ravel()].get(**IN_BOUNDS)[:, :hidden]
    return transposed(outputs) @ d_products, d_gates, None, None


scan.defvjp(_forward, _backward)


class _Step:
    """One step's rows in arrays that have a row for each place."""

    def __init__(self, number: Array, parents: Parents, hidden: int) -> None:
        self.parents = parents.at[number].get(**IN_BOUNDS)
        self._first, self._shape = number * len(self.parents), (len(self.parents), hidden)

    def read(self, array: Array) -> Parts:
        """Part by part: XLA does not vectorise a cell that splits one slice."""
        corners = ((self._first, column) for column in range(0, array.shape[1], self._shape[1]))
        return [
            jax.lax.dynamic_slice(array, corner, self._shape, allow_negative_indices=False)
            for corner in corners
        ]

    def write(self, array: Array, parts: Parts) -> Array:
        return jax.lax.dynamic_update_slice(
            array, jnp.hstack(parts), (self._first, 0), allow_negative_indices=False
        )
