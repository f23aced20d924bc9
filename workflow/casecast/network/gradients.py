"""The network's products with its matrices, written the way XLA runs them fastest on a CPU."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

Table = Float[Array, "width units"]
Columns = Int[Array, "slots places"]
Weights = Float[Array, "slots places"]
Projected = Float[Array, "places units"]

IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
"""For indexing. With the checks, XLA does not vectorise what is done with the rows."""


@jax.custom_vjp
def project(table: Table, columns: Columns, weights: Weights) -> Projected:
    """The product of input vectors and a table, as a sum of the rows of their active columns."""

    def add(total: Projected, slot: tuple[Array, Array]) -> tuple[Projected, None]:
        column, weight = slot
        return total + weight[:, None] * table.at[column].get(**IN_BOUNDS), None

    zeros = jnp.zeros((columns.shape[1], table.shape[1]))
    # Long rows are summed in few passes. Short ones feed several operations, and XLA would repeat
    # an unrolled sum for each.
    at_once = max(table.shape[1] // 64, 4)
    return jax.lax.scan(add, zeros, (columns, weights), unroll=at_once)[0]


def _project_backward(
    saved: tuple[Table, Columns, Weights], d_projected: Projected
) -> tuple[Table, None, None]:
    """Into one table, where JAX's own gradient would fill one for each slot."""
    table, columns, weights = saved

    def add(total: Table, slot: tuple[Array, Array]) -> tuple[Table, None]:
        column, weight = slot
        return total.at[column].add(weight[:, None] * d_projected, **IN_BOUNDS), None

    return jax.lax.scan(add, jnp.zeros_like(table), (columns, weights))[0], None, None


project.defvjp(lambda *arguments: (project(*arguments), arguments), _project_backward)


@jax.custom_vjp
def multiply(
    x: Float[Array, "places inputs"], kernel: Float[Array, "inputs units"]
) -> Float[Array, "places units"]:
    return x @ kernel


def _multiply_backward(saved: tuple[Array, Array], d_product: Array) -> tuple[Array, Array]:
    x, kernel = saved
    inputs, units = kernel.shape
    d_kernel = (
        transposed(x) @ d_product
        if inputs <= units
        else jax.lax.optimization_barrier(transposed(d_product) @ x).T
    )
    return d_product @ kernel.T, d_kernel


multiply.defvjp(lambda *arguments: (multiply(*arguments), arguments), _multiply_backward)


def transposed(matrix: Array) -> Array:
    """A real copy. XLA would fold the transposition into the product, which is then far slower."""
    return jax.lax.optimization_barrier(matrix.T)
