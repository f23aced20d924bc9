"""Running a cell over the steps of padded lanes, each of which holds cases end to end."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from casecast.model.cells import Cell

State = Float[Array, "lanes state"]
Kernel = Float[Array, "hidden gates"]
Gates = Float[Array, "steps lanes gates"]
Outputs = Float[Array, "steps lanes hidden"]
States = Float[Array, "steps lanes state"]
Starts = Bool[Array, "steps lanes"]
Stack = Float[Array, "lanes depth state"]
_Saved = tuple[Kernel, Gates, Gates, States, Starts]


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def scan_lanes(cell: Cell, kernel: Kernel, gates: Gates, state: State, starts: Starts) -> States:
    """The state after each event, for training. It is reset wherever a case starts."""
    return _forward(cell, kernel, gates, state, starts)[0]


def _forward(
    cell: Cell, kernel: Kernel, gates: Gates, state: State, starts: Starts
) -> tuple[States, _Saved]:
    def step(state: State, event: tuple[Array, Array]) -> tuple[State, tuple[Array, ...]]:
        from_input, start = event
        before = jnp.where(start[:, None], 0, state)
        from_output = before[:, : len(kernel)] @ kernel
        after = advance(cell, from_input, from_output, before)
        return after, (after, from_output, before)

    _, (states, from_output, before) = _scan(step, state, (gates, starts))
    return states, (kernel, gates, from_output, before, starts)


def _backward(cell: Cell, saved: _Saved, d_states: States) -> tuple[Kernel, Gates, None, None]:
    """Unlike JAX's own gradient of a scan, this takes the kernel's as one product at the end."""
    kernel, gates, from_output, before, starts = saved
    hidden = len(kernel)
    # Without the barrier, XLA would transpose the kernel again in every step.
    transposed = jax.lax.optimization_barrier(kernel.T)

    def step(d_state: State, event: tuple[Array, ...]) -> tuple[State, tuple[Array, Array]]:
        *arguments, start, d_after = event
        d_input, d_output, d_before = jax.vjp(partial(advance, cell), *arguments)[1](
            d_state + d_after
        )
        d_before += jnp.pad(d_output @ transposed, ((0, 0), (0, d_before.shape[1] - hidden)))
        return jnp.where(start[:, None], 0, d_before), (d_input, d_output)

    events = (gates, from_output, before, starts, d_states)
    _, (d_gates, d_outputs) = _scan(step, jnp.zeros_like(before[0]), events, reverse=True)
    outputs = before[..., :hidden].reshape(-1, hidden)
    d_kernel = jax.lax.optimization_barrier(outputs.T) @ d_outputs.reshape(len(outputs), -1)
    return d_kernel, d_gates, None, None


scan_lanes.defvjp(_forward, _backward)


def scan_tree(
    cell: Cell, kernel: Kernel, gates: Gates, stack: Stack, lengths: Int[Array, "steps lanes"]
) -> tuple[States, Stack]:
    """The state after each event, for prediction, where a case may branch off the one before it.

    A lane's stack holds its latest state for each prefix length. Row 0, the empty prefix, stays
    zero; the last row serves all longer prefixes.
    """
    lanes, deepest = jnp.arange(len(stack)), stack.shape[1] - 1

    def step(stack: Stack, event: tuple[Array, Array]) -> tuple[Stack, State]:
        from_input, length = event
        before = stack.at[lanes, jnp.minimum(length - 1, deepest)].get(mode="promise_in_bounds")
        after = advance(cell, from_input, before[:, : len(kernel)] @ kernel, before)
        row = stack.at[lanes, jnp.minimum(length, deepest)]
        return row.set(after, mode="promise_in_bounds", unique_indices=True), after

    stack, states = _scan(step, stack, (gates, lengths))
    return states, stack


def _scan(
    step: Callable[[Array, Any], tuple[Array, Any]],
    start: Array,
    events: Any,
    reverse: bool = False,
) -> tuple[Array, Any]:
    """`lax.scan`, with each step's slice of `events` taken one step ahead.

    XLA would fuse the slicing into the cell, and on a CPU such a loop is not vectorised.
    """
    steps = len(jax.tree.leaves(events)[0])

    def take(number: Array | int) -> Any:
        return jax.tree.map(lambda x: jax.lax.dynamic_index_in_dim(x, number, 0, False), events)

    def ahead(carried: tuple[Array, Any], following: Array) -> tuple[tuple[Array, Any], Any]:
        state, result = step(*carried)
        return (state, take(following)), result

    following = jnp.asarray(np.clip(np.arange(steps) + (-1 if reverse else 1), 0, steps - 1))
    first = take(steps - 1 if reverse else 0)
    (end, _), results = jax.lax.scan(ahead, (start, first), following, reverse=reverse)
    return end, results


def advance(cell: Cell, from_input: Array, from_output: Array, state: Array) -> Array:
    arrays = (from_input, cell.gates), (from_output, cell.gates), (state, cell.states)
    return jnp.concatenate(cell.step(*(jnp.split(*each, axis=-1) for each in arrays)), axis=-1)
