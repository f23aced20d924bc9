from dataclasses import replace

import jax
import numpy as np
import pytest

from casecast.network.batches import Batches
from casecast.network.module import empty_homes
from casecast.network.network import Network, initialise
from casecast.network.recipe import PAPER
from casecast.network.training import QUESTION_WEIGHT, loss

NETWORK = Network(7, 4, 1, "gru", layers=1, hidden=5, embedding=0, readout=0)


def batches_of(examples, **changes):
    recipe = replace(PAPER, epochs=1, **changes)
    return Batches(examples, [0, 1], NETWORK, recipe, np.random.default_rng(0))


def test_dropout_reaches_the_batches_and_keeps_equal_prefixes_apart(random_examples):
    examples = random_examples([10] * 600, values=1)
    batches = list(batches_of(examples, attribute_dropout=0.25, dropout=0.5))
    scored = np.concatenate([batch.counts.sum(axis=1) for batch in batches])
    shown = np.concatenate([batch.block.weights[1] for batch in batches])[scored > 0]
    assert scored.max() == 1
    assert shown.mean() == pytest.approx(0.75 * examples.weights[:, 1].mean(), abs=0.03)
    dropout = np.stack([batch.dropout for batch in batches])
    assert np.unique(dropout).tolist() == [0, 2]
    assert dropout.mean() == pytest.approx(1, abs=0.03)


def test_the_loss_counts_each_label_wait_and_answer_once_and_no_padding(random_examples):
    """With no weights every class has the chance 1/4, and every answer 1/2."""
    examples = random_examples([3, 4, 2])
    chances = np.array([[1, 1, 1, 1], [1, 0.5, 0.5, 0]], np.float32)
    waits, answers = np.array([1, 0, 1, 0, 0, 0, 1, 0, 0]), [1, 0, -1, 1, 1, 0, 0, -1, 1]
    examples = replace(examples, waits=(waits, chances), answers=np.int8(answers)[:, None])
    batches = batches_of(examples)
    (batch,) = batches
    start = initialise(NETWORK, np.random.default_rng(0))
    zeros = {name: np.zeros_like(value) for name, value in start.items()}
    homes = empty_homes(NETWORK, batches.home_count)
    total, _ = jax.jit(loss, static_argnums=1)(zeros, NETWORK, homes, batch)

    labels = examples.scored.sum()
    answer_weight = QUESTION_WEIGHT * labels / len(batch.counts)
    expected = labels * np.log(4) + 3 * np.log(2) + 7 * answer_weight * np.log(2)
    assert total == pytest.approx(expected, abs=1e-3)
