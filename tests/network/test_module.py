"""The module and its gradients against Flax's own cells, run prefix by prefix on dense tensors."""

from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from casecast.features.tensors import dense_prefix
from casecast.network.architecture import Architecture, TrainedNetwork
from casecast.network.batches import Batches
from casecast.network.blocks import TRIE_DEPTH, PrefixTrie
from casecast.network.module import class_logits, initial_carry, initial_parameters
from casecast.network.numpy_inference import log_softmax
from casecast.network.recipe import PAPER
from casecast.network.training import loss

HIDDEN = 5


def network_of(cell="gru"):
    return Architecture(7, 4, 0, cell, layers=1, hidden=HIDDEN, embedding=0, readout=0)


def random_parameters(network):
    random = np.random.default_rng(1)
    shapes = initial_parameters(network, random)
    return jax.tree.map(lambda a: random.normal(0, 0.5, a.shape).astype(np.float32), shapes)


def flax_cell(kind, parameters):
    names = {"gru": "rzn", "lstm": "ifgo"}[kind]
    cell = {}
    for number, gate in enumerate(names):
        units = slice(number * HIDDEN, (number + 1) * HIDDEN)
        cell[f"i{gate}"] = {"kernel": parameters["embed"]["kernel"][:, units]}
        cell[f"h{gate}"] = {"kernel": parameters["recurrent_0"]["kernel"][:, units]}
        cell[("i" if kind == "gru" else "h") + gate]["bias"] = parameters["embed"]["bias"][units]
    if kind == "lstm":
        return nn.LSTMCell(HIDDEN), cell
    cell["hn"]["bias"] = jnp.zeros(HIDDEN)
    return nn.GRUCell(HIDDEN), cell


def plain_log_probabilities(parameters, network, examples):
    rows = np.flatnonzero(examples.scored)
    steps = examples.lengths.max()
    dense = np.stack([dense_prefix(examples, row, network.width, steps) for row in rows])
    cell, variables = flax_cell(network.cell, parameters)
    outputs = nn.RNN(cell).apply({"params": {"cell": variables}}, dense)
    last = outputs[np.arange(len(rows)), examples.lengths[rows] - 1]
    return jax.nn.log_softmax(last @ parameters["output"]["kernel"] + parameters["output"]["bias"])


def plain_loss(parameters, network, examples):
    labels = examples.labels[examples.scored]
    found = plain_log_probabilities(parameters, network, examples)
    return -found[np.arange(len(labels)), labels].sum()


def batches_of(examples, network, **changes):
    return Batches(examples, [0, 1], network, replace(PAPER, **changes), np.random.default_rng(0))


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_probabilities_equal_those_of_a_plain_network(cell, random_examples):
    sizes = [1, 2, 3, 5] * 30 + [TRIE_DEPTH + 9]
    examples, network = random_examples(sizes, activities=2, values=1), network_of(cell)
    parameters = random_parameters(network)
    fast = class_logits(
        TrainedNetwork(network, parameters),
        PrefixTrie(examples).pack(18),
        np.flatnonzero(examples.scored),
    )
    plain = plain_log_probabilities(parameters, network, examples)
    np.testing.assert_allclose(np.exp(log_softmax(fast)), np.exp(plain), atol=1e-5)


@pytest.mark.parametrize(("cell", "values"), [("gru", 1), ("gru", 4), ("lstm", 1)])
def test_gradients_equal_those_of_a_plain_network(cell, values, random_examples):
    examples, network = random_examples([1, 2, 3, 5, 8] * 8, 2, values), network_of(cell)
    parameters = random_parameters(network)
    batches = batches_of(examples, network, epochs=1, batch_size=64)
    gradient = jax.jit(jax.grad(loss, has_aux=True), static_argnums=1)
    carry = initial_carry(network, batches.carry_size)
    each = [gradient(parameters, network, carry, batch)[0] for batch in batches]
    fast = jax.tree.map(lambda *parts: sum(parts), *each)
    assert max(batch.counts.sum(axis=1).max() for batch in batches) > 1
    plain = jax.jit(jax.grad(lambda p: plain_loss(p, network, examples)))(parameters)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), fast, plain)


def test_a_case_longer_than_a_lane_carries_its_state_into_the_next_batch(random_examples):
    examples, network = random_examples([70, 3, 4, 45, 6, 2]), network_of()
    parameters = random_parameters(network)
    batches = batches_of(examples, network, epochs=1, batch_size=32)
    carry, total = initial_carry(network, batches.carry_size), 0
    for batch in batches:
        summed, carry = jax.jit(loss, static_argnums=1)(parameters, network, carry, batch)
        total += summed
    assert len(batches) > 2
    np.testing.assert_allclose(total, plain_loss(parameters, network, examples), rtol=1e-5)
