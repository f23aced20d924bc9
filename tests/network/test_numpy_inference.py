import jax
import numpy as np
import pytest

from casecast.network.architecture import Architecture, TrainedNetwork
from casecast.network.blocks import Cases, MomentInputs, PrefixTrie
from casecast.network.module import Network, initial_carry, initial_parameters
from casecast.network.numpy_inference import NumpyNetwork

WIDTH = 32
SHAPES = {
    "paper": {"cell": "gru", "layers": 1, "embedding": 0, "readout": 0},
    "tuned": {"cell": "gru", "layers": 2, "embedding": 6, "readout": 7},
    "lstm": {"cell": "lstm", "layers": 2, "embedding": 0, "readout": 7},
}


@pytest.fixture(scope="module")
def cases():
    random = np.random.default_rng(0)
    lengths = np.concatenate([np.arange(size) + 1 for size in [50, *random.integers(1, 5, 400)]])
    shape = (len(lengths), 3)
    columns = random.integers(WIDTH, size=shape, dtype=np.int32)
    return Cases(columns, random.random(shape, np.float32), lengths.astype(np.int32))


@pytest.fixture(scope="module", params=SHAPES)
def trained(request):
    random = np.random.default_rng(1)
    sizes = Architecture(
        WIDTH, classes=4, binary_outputs=2, hidden=8, moment_width=3, **SHAPES[request.param]
    )
    # Biases start at zero, which would hide a missing one.
    parameters = jax.tree.map(
        lambda array: array + random.normal(0, 0.2, array.shape).astype(np.float32),
        initial_parameters(sizes, random),
    )
    return TrainedNetwork(sizes, parameters)


@pytest.mark.parametrize("share", [0.2, 1])
def test_numpy_gives_the_outputs_of_the_network_that_jax_trains(trained, cases, share):
    rows = np.random.default_rng(2).permutation(len(cases.lengths))
    rows = rows[: int(share * len(rows))]
    found, _ = NumpyNetwork(trained).read(cases, rows)
    packing, apply = PrefixTrie(cases).pack(2), jax.jit(Network(trained.architecture).apply)
    carry, by_flax = initial_carry(trained.architecture, packing.carry_size), []
    for block in packing:
        logits, carry = apply({"params": trained.parameters}, block, carry)
        by_flax.append(logits)
    np.testing.assert_allclose(found, np.concatenate(by_flax)[packing.positions[rows]], atol=1e-4)


def test_numpy_gives_the_same_outputs_at_moments_after_an_event(trained, cases):
    packing = PrefixTrie(cases).pack(2)
    rows = np.flatnonzero(packing.positions < packing.block_size).repeat(2)
    inputs = np.random.default_rng(3).normal(size=(len(rows), 3)).astype(np.float32)
    carry = initial_carry(trained.architecture, packing.carry_size)
    given = next(iter(packing)), carry, None, MomentInputs(packing.positions[rows], inputs)
    apply = jax.jit(Network(trained.architecture).apply)
    by_flax, _ = apply({"params": trained.parameters}, *given)
    found, _ = NumpyNetwork(trained).read(cases, rows, inputs)
    np.testing.assert_allclose(found, by_flax[packing.block_size :], atol=1e-4)


def test_a_prefix_that_is_extended_alone_gives_exactly_what_it_gives_among_others(trained, cases):
    network = NumpyNetwork(trained)
    together, states = network.read(cases, np.arange(len(cases.lengths)))
    alone, _ = network.extend(states[[48]], cases.columns[[49]], cases.weights[[49]])
    np.testing.assert_array_equal(alone, together[[49]])
