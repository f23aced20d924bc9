"""The network's three costly operations, with custom gradients that XLA runs faster on a CPU.

Each gives what JAX's own gradient would, and the tests hold them to that.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from casecast.network.architecture import Cell, Parts

Table = Float[Array, "width units"]
Columns = Int[Array, "slots positions"]
Weights = Float[Array, "slots positions"]
Product = Float[Array, "positions units"]
Kernel = Float[Array, "hidden gates"]
Gates = Float[Array, "positions gates"]
States = Float[Array, "positions+carried state"]
Parents = Int[Array, "steps lanes"]
_Saved = tuple[Kernel, Gates, Gates, States, Parents]

IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
"""For indexing. With the checks, XLA does not vectorise what is done with the rows."""


@jax.custom_vjp
def sparse_matmul(table: Table, columns: Columns, weights: Weights) -> Product:
    """The product of input vectors and a table, as a sum of the rows of their active columns."""

    def add(total: Product, slot: tuple[Array, Array]) -> tuple[Product, None]:
        column, weight = slot
        return total + weight[:, None] * table.at[column].get(**IN_BOUNDS), None

    zeros = jnp.zeros((columns.shape[1], table.shape[1]))
    # Long rows are summed in few passes. Short ones feed several operations, and XLA would repeat
    # an unrolled sum for each.
    at_once = max(table.shape[1] // 64, 4)
    return jax.lax.scan(add, zeros, (columns, weights), unroll=at_once)[0]


def _sparse_matmul_backward(
    saved: tuple[Table, Columns, Weights], d_product: Product
) -> tuple[Table, None, None]:
    """Into one table, where JAX's own gradient would fill one for each slot."""
    table, columns, weights = saved

    def add(total: Table, slot: tuple[Array, Array]) -> tuple[Table, None]:
        column, weight = slot
        return total.at[column].add(weight[:, None] * d_product, **IN_BOUNDS), None

    return jax.lax.scan(add, jnp.zeros_like(table), (columns, weights))[0], None, None


sparse_matmul.defvjp(
    lambda *arguments: (sparse_matmul(*arguments), arguments), _sparse_matmul_backward
)


@jax.custom_vjp
def matmul(
    x: Float[Array, "positions inputs"], kernel: Float[Array, "inputs units"]
) -> Float[Array, "positions units"]:
    return x @ kernel


def _matmul_backward(saved: tuple[Array, Array], d_product: Array) -> tuple[Array, Array]:
    x, kernel = saved
    inputs, units = kernel.shape
    d_kernel = (
        _transposed(x) @ d_product
        if inputs <= units
        else jax.lax.optimization_barrier(_transposed(d_product) @ x).T
    )
    return d_product @ kernel.T, d_kernel


matmul.defvjp(lambda *arguments: (matmul(*arguments), arguments), _matmul_backward)


def _transposed(matrix: Array) -> Array:
    """A real copy. XLA would fold the transposition into the product, which is then far slower."""
    return jax.lax.optimization_barrier(matrix.T)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def recur(cell: Cell, kernel: Kernel, gates: Gates, states: States, parents: Parents) -> States:
    """Run a cell over a block, filling in `states`. `gates` is what the input adds to the gates."""
    return _recur_forward(cell, kernel, gates, states, parents)[0]


def _recur_forward(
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


def _recur_backward(
    cell: Cell, saved: _Saved, d_states: States
) -> tuple[Kernel, Gates, None, None]:
    """Unlike JAX's own gradient of a loop, this takes the kernel's as one product at the end."""
    kernel, gates, products, states, parents = saved
    hidden, back = len(kernel), _transposed(kernel)

    def retreat(done: Array, carried: tuple[States, Gates, Gates]) -> tuple[States, Gates, Gates]:
        d_states, gates, products = carried
        step = _Step(len(parents) - 1 - done, parents, hidden)
        before = jnp.split(states.at[step.parents].get(**IN_BOUNDS), cell.parts, axis=1)
        _, pull_back = jax.vjp(cell.step, step.read(gates), step.read(products), before)
        d_gate, d_product, d_before = pull_back(step.read(d_states))
        d_before[0] += jnp.hstack(d_product) @ back
        d_states = d_states.at[step.parents].add(jnp.hstack(d_before), **IN_BOUNDS)
        return d_states, step.write(gates, d_gate), step.write(products, d_product)

    # A step's gradients overwrite its values, which are not needed again.
    start = d_states, gates, products
    _, d_gates, d_products = jax.lax.fori_loop(0, len(parents), retreat, start)
    outputs = states.at[parents.ravel()].get(**IN_BOUNDS)[:, :hidden]
    return _transposed(outputs) @ d_products, d_gates, None, None


recur.defvjp(_recur_forward, _recur_backward)


class _Step:
    """One step's rows in arrays that have a row for each position."""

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
