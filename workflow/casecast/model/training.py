"""The training loop (the paper's section 5.1)."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from casecast.model import optimiser
from casecast.model.batches import Batch, Batches
from casecast.model.cells import Cell
from casecast.model.network import Network, Parameters, TrainedNetwork, initialise
from casecast.model.optimiser import Arrears, Learner
from casecast.model.recipe import Recipe
from casecast.model.recurrence import State, scan_lanes
from casecast.model.validation import Validator, calibrate

QUESTION_WEIGHT = 0.2
"""How much each further output counts in the loss, beside the next activity."""

Progress = Callable[[float], None]
"""Is told the share of the work that is done."""


@dataclass(frozen=True)
class Training:
    best: TrainedNetwork
    accuracy: float
    """That of the best state on all validation prefixes."""
    history: list[tuple[float, float]]
    """The clock time and accuracy of each validation."""


def train(
    network: Network,
    batches: Batches,
    validate: Validator,
    recipe: Recipe,
    random: np.random.Generator,
    progress: Progress | None = None,
) -> Training:
    rates = optimiser.learning_rates(recipe, len(batches))
    ledger = optimiser.Ledger(network.width, rates, recipe.weight_decay)
    learner = optimiser.start(initialise(network, random, batches.examples.answers))
    checks = {-(-len(batches) * n // recipe.validations) for n in range(1, recipe.validations + 1)}
    every_row = np.arange(network.width, dtype=np.int32)
    states, history, best_merit, waited = None, [], -np.inf, 0

    for done, batch in enumerate(batches):
        if states is None:
            shape = (batch.starts.shape[1], network.state_size)
            states = jax.device_put([np.zeros(shape, np.float32)] * network.layers)
        settings = np.array([rates[done], recipe.weight_decay, recipe.batch_size], np.float32)
        arrears = ledger.arrears(batch.rows, done)
        learner, states = _step(network, learner, states, batch, arrears, settings)
        ledger.settle(batch.rows, done + 1)
        if done + 1 not in checks:
            continue

        parameters = _snapshot(network, learner, ledger.arrears(every_row, done + 1))
        trained = TrainedNetwork(network, parameters)
        verdict = validate(trained)
        history.append((time.time(), verdict.accuracy))
        merit = -verdict.calibration()[1] if recipe.probabilistic else verdict.accuracy
        waited += 1
        if merit > best_merit or len(history) == 1:
            best, best_merit, waited = trained, merit, 0
        if progress:
            progress((done + 1) / len(batches))
        if waited == recipe.patience:
            break

    verdict = validate(best, sampled=False)
    best = calibrate(best, verdict) if recipe.probabilistic else best
    return Training(best, verdict.accuracy, history)


def loss(
    parameters: Parameters, network: Network, states: list[State], batch: Batch
) -> tuple[Float[Array, ""], list[State]]:
    """The summed loss of a batch's prefixes, and the states that its lanes end in."""
    states = list(states)

    def recur(layer: int, cell: Cell, kernel: Array, gates: Array) -> Array:
        after = scan_lanes(cell, kernel, gates, states[layer], batch.starts)
        states[layer] = after[-1]
        return after[..., : len(kernel)]

    dropout = 1.0 if batch.dropout is None else batch.dropout
    outputs = network.run(parameters, batch.columns, batch.weights, recur, dropout)
    log_probabilities = jax.nn.log_softmax(outputs[..., : network.classes])
    total = -jnp.sum(log_probabilities * jax.nn.one_hot(batch.labels, network.classes))
    if batch.waits is not None:
        total -= jnp.sum(jnp.log(jnp.sum(jnp.exp(log_probabilities) * batch.waits, axis=-1) + 1e-6))
    if batch.answers is not None:
        errors = optax.sigmoid_binary_cross_entropy(outputs[..., network.classes :], batch.answers)
        # Unscored prefixes answer too, and must not drown the next activity where they are many.
        weight = QUESTION_WEIGHT * jnp.mean(batch.labels >= 0)
        total += weight * jnp.sum(errors * (batch.answers >= 0))
    return total, states


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _step(
    network: Network,
    learner: Learner,
    states: list[State],
    batch: Batch,
    arrears: Arrears,
    settings: Float[Array, " 3"],
) -> tuple[Learner, list[State]]:
    rate, weight_decay, batch_size = settings
    rows = learner.table.at[batch.rows]
    table = optimiser.catch_up(rows.get(mode="clip"), arrears)

    def mean_loss(table: Array, others: Array) -> tuple[Array, list[State]]:
        parameters = optimiser.name_parameters(network, table, others)
        total, ends = loss(parameters, network, states, batch)
        return total / batch_size, ends

    gradients, ends = jax.grad(mean_loss, (0, 1), has_aux=True)(table[0], learner.others[0])
    count, others_decay = learner.steps, weight_decay * optimiser.not_biases(network)
    table = optimiser.update(table, gradients[0], count, rate, weight_decay)
    others = optimiser.update(learner.others, gradients[1], count, rate, others_decay)
    return Learner(rows.set(jnp.stack(table, axis=1), mode="drop"), others, count + 1), ends


@partial(jax.jit, static_argnums=0)
def _snapshot(network: Network, learner: Learner, arrears: Arrears) -> Parameters:
    table = optimiser.catch_up(learner.table, arrears)[0]
    return optimiser.name_parameters(network, table, learner.others[0])
