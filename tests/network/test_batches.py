from dataclasses import replace

import jax
import numpy as np
import pytest

from casecast.network.architecture import Architecture
from casecast.network.batches import Batches
from casecast.network.module import initial_carry, initial_parameters
from casecast.network.recipe import PAPER
from casecast.network.training import BINARY_WEIGHT, loss

SIZES = Architecture(7, 4, 1, "gru", layers=1, hidden=5, embedding=0, readout=0)


def batches_of(examples, **changes):
    recipe = replace(PAPER, epochs=1, **changes)
    return Batches(examples, [0, 1], SIZES, recipe, np.random.default_rng(0))


def kept_weights(examples, **changes):
    """The weights that training sees, in the order of the events."""
    batches = batches_of(examples, **changes)
    weights = np.concatenate([batch.block.weights.T for batch in batches])
    return weights[batches._epochs[0].positions]


def test_the_papers_recipe_drops_nothing(random_examples):
    examples = random_examples([10] * 50)
    np.testing.assert_array_equal(kept_weights(examples), examples.weights)
    assert all(batch.dropout is None for batch in batches_of(examples))


def test_attributes_are_dropped_at_their_rate_and_activities_never(random_examples):
    examples = random_examples([10] * 1000)
    kept = kept_weights(examples, attribute_dropout=0.25).sum(axis=0) / examples.weights.sum(axis=0)
    assert kept.tolist() == [1, pytest.approx(0.75, abs=0.02)]


def test_a_dropped_suffix_starts_after_the_first_event_and_lasts_to_the_end(random_examples):
    examples = random_examples([10] * 2000)
    examples.weights[:] = 1
    dropped = 1 - kept_weights(examples, suffix_dropout=0.2)[:, 1].reshape(-1, 10)
    assert not dropped[:, 0].any()
    assert (np.diff(dropped) >= 0).all()
    assert dropped[:, -1].mean() == pytest.approx(1 - 0.98**9, abs=0.03)


def test_dropout_keeps_the_mean_and_keeps_equal_prefixes_apart(random_examples):
    batches = list(batches_of(random_examples([10] * 600, values=1), dropout=0.5))
    assert max(batch.counts.sum(axis=1).max() for batch in batches) == 1
    dropout = np.stack([batch.dropout for batch in batches])
    assert np.unique(dropout).tolist() == [0, 2]
    assert dropout.mean() == pytest.approx(1, abs=0.03)


def test_the_loss_counts_each_label_of_each_kind_once_and_no_padding(random_examples):
    """With no weights every class has the chance 1/4, and every binary label 1/2."""
    partial = np.array([0, 2, 6]), np.tile(np.float32([1, 0.5, 0.5, 0]), (3, 1))
    binary = np.int8([1, 0, -1, 1, 1, 0, 0, -1, 1])[:, None]
    examples = replace(random_examples([3, 4, 2]), partial_labels=partial, binary_labels=binary)
    batches = batches_of(examples)
    (batch,) = batches
    zeros = jax.tree.map(np.zeros_like, initial_parameters(SIZES, np.random.default_rng(0)))
    carry = initial_carry(SIZES, batches.carry_size)
    total, _ = jax.jit(loss, static_argnums=1)(zeros, SIZES, carry, batch)

    labels = examples.scored.sum()
    binary_weight = BINARY_WEIGHT * labels / len(batch.counts)
    expected = labels * np.log(4) + 3 * np.log(2) + 7 * binary_weight * np.log(2)
    assert total == pytest.approx(expected, abs=1e-3)
