"""The training loop (the paper's section 5.1)."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from casecast.network import optimiser
from casecast.network.batches import Batch, Batches
from casecast.network.module import Homes, empty_homes, run
from casecast.network.network import TABLE, Network, Parameters, TrainedNetwork, initialise
from casecast.network.optimiser import Arrears, OptimiserState, Pace
from casecast.network.recipe import Recipe
from casecast.network.validation import Validator, calibrate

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
    state = optimiser.start(initialise(network, random, batches.examples.answers))
    homes = empty_homes(network, batches.home_count)
    checks = {-(-len(batches) * n // recipe.validations) for n in range(1, recipe.validations + 1)}
    every_row = np.arange(network.width, dtype=np.int32)
    history, best_merit, waited = [], -np.inf, 0

    for done, batch in enumerate(batches):
        pace, arrears = ledger.paces[done], ledger.arrears(batch.rows, done)
        state, homes = _step(network, recipe.batch_size, state, homes, batch, pace, arrears)
        ledger.settle(batch.rows, done + 1)
        if done + 1 not in checks:
            continue

        trained = TrainedNetwork(network, _snapshot(state, ledger.arrears(every_row, done + 1)))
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
    parameters: Parameters, network: Network, homes: Homes, batch: Batch
) -> tuple[Float[Array, ""], Homes]:
    """The summed loss of a batch's prefixes, and the states that it leaves to the next."""
    outputs, homes = run(network, parameters, homes, batch.block, batch.dropout)
    log_probabilities = jax.nn.log_softmax(outputs[:, : network.classes])
    total = -jnp.sum(log_probabilities * batch.counts)
    if batch.waits is not None:
        total -= jnp.sum(jnp.log(jnp.sum(jnp.exp(log_probabilities) * batch.waits, axis=-1) + 1e-6))
    if batch.answers is not None:
        errors = -jax.nn.log_sigmoid((2.0 * batch.answers - 1) * outputs[:, network.classes :])
        # Unscored prefixes answer too, and must not drown the next activity where they are many.
        weight = QUESTION_WEIGHT * jnp.sum(batch.counts) / len(batch.counts)
        total += weight * jnp.sum(errors * (batch.answers >= 0))
    return total, homes


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=(2, 3))
def _step(
    network: Network,
    batch_size: int,
    state: OptimiserState,
    homes: Homes,
    batch: Batch,
    pace: Pace,
    arrears: Arrears,
) -> tuple[OptimiserState, Homes]:
    table = state[TABLE]
    used = state | {TABLE: optimiser.take_rows(table, batch.rows, arrears)}
    parameters = {name: each.value for name, each in used.items()}
    gradients, homes = jax.grad(loss, has_aux=True)(parameters, network, homes, batch)
    used = {name: optimiser.update(used[name], gradients[name] / batch_size, pace) for name in used}
    return used | {TABLE: optimiser.put_rows(table, batch.rows, used[TABLE])}, homes


@jax.jit
def _snapshot(state: OptimiserState, arrears: Arrears) -> Parameters:
    """A copy of the parameters, since the next step overwrites them."""
    current = state | {TABLE: optimiser.catch_up(state[TABLE], arrears)}
    return {name: jnp.copy(each.value) for name, each in current.items()}
