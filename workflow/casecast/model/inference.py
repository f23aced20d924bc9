"""Running a trained network. Every call has one shape, so no input compiles anything new."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from casecast.model.cases import Cases
from casecast.model.cells import Cell
from casecast.model.network import Network, Parameters, TrainedNetwork
from casecast.model.recurrence import Stack, advance, scan_tree
from casecast.model.tree import DEPTH, Tree, Walk

STEPS = 16


def lane_count() -> int:
    """A CPU is at full speed with few lanes, and more would only add padding."""
    return 18 if jax.default_backend() == "cpu" else 512


def logits(
    trained: TrainedNetwork, cases: Cases, rows: np.ndarray, walk: Walk | None = None
) -> Float[np.ndarray, "rows outputs"]:
    """The network's outputs for the prefixes that end at `rows`."""
    return _read(trained, cases, rows, walk, with_states=False)[0]


def logits_and_states(
    trained: TrainedNetwork, cases: Cases, rows: np.ndarray
) -> tuple[Float[np.ndarray, "rows outputs"], Float[np.ndarray, "rows layers state"]]:
    outputs, states = _read(trained, cases, rows, None, with_states=True)
    return outputs, states


def _read(
    trained: TrainedNetwork, cases: Cases, rows: np.ndarray, walk: Walk | None, with_states: bool
) -> list[np.ndarray]:
    walk = walk or Tree(cases).walk(lane_count())
    network, block = trained.network, STEPS * walk.rows.shape[1]
    shapes = [(network.classes + network.questions,), (network.layers, network.state_size)]
    found = [np.empty((len(rows), *shape), np.float32) for shape in shapes[: 1 + with_states]]
    places = walk.places[rows]
    order = np.argsort(places)
    wanted = np.split(order, np.searchsorted(places[order], range(block, walk.rows.size, block)))
    for chosen, results in zip(wanted, _run(trained, cases, walk), strict=True):
        for target, result in zip(found, results, strict=False):
            target[chosen] = np.asarray(result)[places[chosen] % block]
    return found


def _run(trained: TrainedNetwork, cases: Cases, walk: Walk) -> Iterator[tuple[Array, Array]]:
    network = trained.network
    padded = np.pad(walk.rows, ((0, -len(walk.rows) % STEPS), (0, 0)))
    shape = (padded.shape[1], DEPTH + 2, network.state_size)
    stacks = [jax.device_put(np.zeros(shape, np.float32)) for _ in range(network.layers)]
    for rows in padded.reshape(-1, STEPS, padded.shape[1]):
        events = cases.columns[rows], cases.weights[rows], cases.lengths[rows]
        outputs, states, stacks = _advance(network, trained.parameters, stacks, *events)
        yield outputs, states


@partial(jax.jit, static_argnums=0, donate_argnums=2)
def _advance(
    network: Network,
    parameters: Parameters,
    stacks: list[Stack],
    columns: Int[Array, "steps lanes slots"],
    weights: Float[Array, "steps lanes slots"],
    lengths: Int[Array, "steps lanes"],
) -> tuple[Array, Array, list[Stack]]:
    stacks, states = list(stacks), []

    def recur(layer: int, cell: Cell, kernel: Array, gates: Array) -> Array:
        after, stacks[layer] = scan_tree(cell, kernel, gates, stacks[layer], lengths)
        states.append(after.reshape(lengths.size, -1))
        return after[..., : len(kernel)]

    outputs = network.run(parameters, columns, weights, recur)
    return outputs.reshape(lengths.size, -1), jax.numpy.stack(states, axis=1), stacks


def extend(
    trained: TrainedNetwork,
    states: Float[np.ndarray, "prefixes layers state"],
    columns: Int[np.ndarray, "prefixes slots"],
    weights: Float[np.ndarray, "prefixes slots"],
) -> tuple[Float[np.ndarray, "prefixes outputs"], Float[np.ndarray, "prefixes layers state"]]:
    """The outputs and states once one more event is added to each prefix."""
    size, count = 2 * lane_count(), len(states)
    arrays = states, columns.astype(np.int32), weights.astype(np.float32)
    blocks = np.minimum(np.arange(-(-count // size) * size), count - 1).reshape(-1, size)
    results = [
        _extend(trained.network, trained.parameters, *(array[rows] for array in arrays))
        for rows in blocks
    ]
    outputs, states = (np.concatenate(parts)[:count] for parts in zip(*results, strict=True))
    return outputs, states


@partial(jax.jit, static_argnums=0)
def _extend(
    network: Network, parameters: Parameters, states: Array, columns: Array, weights: Array
) -> tuple[Array, Array]:
    after = []

    def recur(layer: int, cell: Cell, kernel: Array, gates: Array) -> Array:
        before = states[:, layer]
        after.append(advance(cell, gates, before[:, : len(kernel)] @ kernel, before))
        return after[-1][..., : len(kernel)]

    outputs = network.run(parameters, columns, weights, recur)
    return outputs, jax.numpy.stack(after, axis=1)
