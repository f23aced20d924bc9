import numpy as np
import pytest

from casecast.network.cases import Cases
from casecast.network.inference import logits
from casecast.network.network import Network, TrainedNetwork, initialise
from casecast.network.numpy_inference import Eager
from casecast.network.tree import Tree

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
    network = Network(width=WIDTH, classes=4, questions=2, hidden=8, **SHAPES[request.param])
    # Biases start at zero, which would hide a missing one.
    parameters = {
        name: array + random.normal(0, 0.2, array.shape).astype(np.float32)
        for name, array in initialise(network, random).items()
    }
    return TrainedNetwork(network, parameters)


@pytest.mark.parametrize("share", [0.2, 1])
def test_numpy_gives_the_outputs_of_the_network_that_jax_trains(trained, cases, share):
    rows = np.random.default_rng(2).permutation(len(cases.lengths))
    rows = rows[: int(share * len(rows))]
    found, _ = Eager(trained).read(cases, rows)
    np.testing.assert_allclose(found, logits(trained, Tree(cases).walk(2), rows), atol=1e-4)


def test_a_prefix_that_is_extended_alone_gives_exactly_what_it_gives_among_others(trained, cases):
    eager = Eager(trained)
    together, states = eager.read(cases, np.arange(len(cases.lengths)))
    alone, _ = eager.extend(states[[48]], cases.columns[[49]], cases.weights[[49]])
    np.testing.assert_array_equal(alone, together[[49]])
