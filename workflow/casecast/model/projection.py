"""The product of input vectors and a table, as a sum of the rows of their active columns.

Both directions loop over the slots, so that all they touch stays in the processor's cache.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

Table = Float[Array, "width units"]
Columns = Int[Array, "*events slots"]
Weights = Float[Array, "*events slots"]
Projected = Float[Array, "*events units"]
_Saved = tuple[Table, Columns, Weights]


@jax.custom_vjp
def project(table: Table, columns: Columns, weights: Weights) -> Projected:
    def add(total: Array, slot: tuple[Array, Array]) -> tuple[Array, None]:
        column, weight = slot
        return total + weight[:, None] * table.at[column].get(mode="promise_in_bounds"), None

    zeros = jnp.zeros((columns[..., 0].size, table.shape[1]))
    total, _ = jax.lax.scan(add, zeros, (_by_slot(columns), _by_slot(weights)))
    return total.reshape(*columns.shape[:-1], -1)


def _forward(table: Table, columns: Columns, weights: Weights) -> tuple[Projected, _Saved]:
    return project(table, columns, weights), (table, columns, weights)


def _backward(saved: _Saved, d_projected: Projected) -> tuple[Table, None, None]:
    """Into one table, where JAX's own gradient would fill one for each slot."""
    table, columns, weights = saved
    d_rows = d_projected.reshape(-1, table.shape[1])

    def add(total: Table, slot: tuple[Array, Array]) -> tuple[Table, None]:
        column, weight = slot
        return total.at[column].add(weight[:, None] * d_rows, mode="promise_in_bounds"), None

    d_table, _ = jax.lax.scan(add, jnp.zeros_like(table), (_by_slot(columns), _by_slot(weights)))
    return d_table, None, None


project.defvjp(_forward, _backward)


def _by_slot(array: Array) -> Array:
    return array.reshape(-1, array.shape[-1]).T
