"""The fast path against Flax's own cells, run prefix by prefix on dense one-hot tensors."""

from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from casecast.features.tensors import dense_prefix
from casecast.network.batches import Batches
from casecast.network.inference import logits
from casecast.network.module import empty_homes
from casecast.network.network import Network, TrainedNetwork, initialise
from casecast.network.probabilities import log_softmax
from casecast.network.recipe import PAPER
from casecast.network.training import loss, train
from casecast.network.tree import DEPTH, Tree
from casecast.network.validation import Verdict

HIDDEN = 5


def network_of(cell="gru", width=7):
    return Network(width, 4, 0, cell, layers=1, hidden=HIDDEN, embedding=0, readout=0)


def random_parameters(network):
    random = np.random.default_rng(1)
    return {k: random.normal(0, 0.5, s).astype(np.float32) for k, s in network.shapes.items()}


def flax_cell(kind, parameters):
    names = {"gru": "rzn", "lstm": "ifgo"}[kind]
    cell = {}
    for number, gate in enumerate(names):
        units = slice(number * HIDDEN, (number + 1) * HIDDEN)
        cell[f"i{gate}"] = {"kernel": parameters["table"][:, units]}
        cell[f"h{gate}"] = {"kernel": parameters["recurrent0"][:, units]}
        cell[("i" if kind == "gru" else "h") + gate]["bias"] = parameters["input.bias"][units]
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
    return jax.nn.log_softmax(last @ parameters["output.kernel"] + parameters["output.bias"])


def plain_loss(parameters, network, examples):
    labels = examples.labels[examples.scored]
    found = plain_log_probabilities(parameters, network, examples)
    return -found[np.arange(len(labels)), labels].sum()


def batches_of(examples, network, **changes):
    return Batches(examples, [0, 1], network, replace(PAPER, **changes), np.random.default_rng(0))


def batch_loss(parameters, network, homes, batch):
    taken = parameters | {"table": jnp.asarray(parameters["table"]).at[batch.rows].get(mode="clip")}
    return loss(taken, network, homes, batch)


@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_probabilities_equal_those_of_a_plain_network(cell, random_examples):
    sizes = [1, 2, 3, 5] * 30 + [DEPTH + 9]
    examples, network = random_examples(sizes, activities=2, values=1), network_of(cell)
    parameters = random_parameters(network)
    fast = logits(
        TrainedNetwork(network, parameters),
        Tree(examples).walk(18),
        np.flatnonzero(examples.scored),
    )
    plain = plain_log_probabilities(parameters, network, examples)
    np.testing.assert_allclose(np.exp(log_softmax(fast)), np.exp(plain), atol=1e-5)


@pytest.mark.parametrize(("cell", "values"), [("gru", 1), ("gru", 4), ("lstm", 1)])
def test_gradients_equal_those_of_a_plain_network(cell, values, random_examples):
    examples, network = random_examples([1, 2, 3, 5, 8] * 8, 2, values), network_of(cell)
    parameters = random_parameters(network)
    batches = batches_of(examples, network, epochs=1, batch_size=64)
    gradient = jax.jit(jax.grad(batch_loss, has_aux=True), static_argnums=1)
    homes = empty_homes(network, batches.home_count)
    each = [gradient(parameters, network, homes, batch)[0] for batch in batches]
    fast = jax.tree.map(lambda *parts: sum(parts), *each)
    assert max(batch.counts.sum(axis=1).max() for batch in batches) > 1
    plain = jax.jit(jax.grad(lambda p: plain_loss(p, network, examples)))(parameters)
    for name in parameters:
        np.testing.assert_allclose(fast[name], plain[name], atol=2e-4, err_msg=name)


def test_a_case_longer_than_a_lane_carries_its_state_into_the_next_batch(random_examples):
    examples, network = random_examples([70, 3, 4, 45, 6, 2]), network_of()
    parameters = random_parameters(network)
    batches = batches_of(examples, network, epochs=1, batch_size=32)
    homes, total = empty_homes(network, batches.home_count), 0
    for batch in batches:
        summed, homes = jax.jit(batch_loss, static_argnums=1)(parameters, network, homes, batch)
        total += summed
    assert len(batches) > 2
    np.testing.assert_allclose(total, plain_loss(parameters, network, examples), rtol=1e-5)


def test_updating_only_the_used_rows_gives_the_weights_of_plain_adamw(random_examples):
    examples, network = random_examples([4] * 40, values=90), network_of(width=93)
    changes = {"epochs": 4, "batch_size": 16, "weight_decay": 0.3, "validations": 1}
    batches = batches_of(examples, network, **changes)
    assert len(next(iter(batches)).rows) < network.width / 2

    def validate(*_, **__):
        return Verdict(np.zeros((1, 4)), np.zeros(1))

    recipe = replace(PAPER, **changes)
    fast = train(network, batches, validate, recipe, np.random.default_rng(5)).best.parameters

    plain = initialise(network, np.random.default_rng(5))
    adamw = optax.adamw(0.01, weight_decay=0.3, mask={k: v.ndim > 1 for k, v in plain.items()})

    def mean_loss(parameters, batch):
        homes = empty_homes(network, batches.home_count)
        return batch_loss(parameters, network, homes, batch)[0] / 16

    @jax.jit
    def step(parameters, state, batch):
        updates, state = adamw.update(jax.grad(mean_loss)(parameters, batch), state, parameters)
        return optax.apply_updates(parameters, updates), state

    state = adamw.init(plain)
    for batch in batches:
        plain, state = step(plain, state, batch)
    for name in plain:
        np.testing.assert_allclose(fast[name], plain[name], atol=2e-3, err_msg=name)
