"""The training loop (the paper's section 5.1), with its validation and calibration."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from casecast.network.architecture import Architecture, Parameters, TrainedNetwork
from casecast.network.batches import Batch, Batches, Examples
from casecast.network.blocks import MomentInputs, PrefixTrie
from casecast.network.module import (
    COMPILER_OPTIONS,
    Carry,
    Network,
    class_logits,
    initial_carry,
    initial_parameters,
    lane_count,
)
from casecast.network.numpy_inference import log_softmax
from casecast.network.recipe import Recipe

BINARY_WEIGHT = 0.2
"""How much each binary output counts in the loss, beside the next activity."""
WARM_UP = 0.05
_ENOUGH_TO_CALIBRATE = 50_000


@dataclass(frozen=True)
class TrainingResult:
    best: TrainedNetwork
    accuracy: float
    """That of the best state on all validation prefixes."""
    history: list[tuple[float, float]]
    """The clock time and accuracy of each validation."""


def train(
    architecture: Architecture,
    batches: Batches,
    validate: "Validator",
    recipe: Recipe,
    random: np.random.Generator,
    progress: Callable[[float], None] = lambda share: None,
) -> TrainingResult:
    parameters = initial_parameters(architecture, random)
    if (labels := batches.examples.binary_labels) is not None:
        # Each binary output starts at its base rate, which a short fit would not reach by itself.
        yes, no = ((labels == label).sum(axis=0) + 0.5 for label in (1, 0))
        parameters["output"]["bias"][architecture.classes :] = np.log(yes / no)
    state = _start(parameters)
    carry, steps = initial_carry(architecture, batches.carry_size), len(batches)
    checks = {-(-steps * n // recipe.validations) for n in range(1, recipe.validations + 1)}
    history, best_merit, waited = [], -np.inf, 0

    for done, (batch, rate) in enumerate(zip(batches, _rates(recipe, steps), strict=True), 1):
        settings = np.array([rate, recipe.weight_decay, recipe.batch_size], np.float32)
        state, carry = _step(architecture, state, carry, batch, settings)
        if done not in checks:
            continue

        # A copy, since the next step overwrites the parameters.
        trained = TrainedNetwork(architecture, jax.tree.map(np.array, state[0]))
        validation = validate(trained)
        history.append((time.time(), validation.accuracy))
        merit = -validation.calibration()[1] if recipe.probabilistic else validation.accuracy
        waited += 1
        if merit > best_merit or len(history) == 1:
            best, best_merit, waited = trained, merit, 0
        progress(done / steps)
        if waited == recipe.patience:
            break

    validation = validate(best, sampled=False)
    if recipe.probabilistic:
        # Temperature scaling, folded into the output layer.
        factor, _ = validation.calibration()
        for array in best.parameters["output"].values():
            array[..., : architecture.classes] *= factor
    return TrainingResult(best, validation.accuracy, history)


def loss(
    parameters: Parameters, architecture: Architecture, carry: Carry, batch: Batch
) -> tuple[Float[Array, ""], Carry]:
    """The summed loss of a batch's prefixes, and the carry for the next batch."""
    apply, later = Network(architecture).apply, batch.landmarks
    moments = None if later is None else MomentInputs(later.rows, later.inputs)
    logits, carry = apply({"params": parameters}, batch.block, carry, batch.dropout, moments)  # type: ignore[assignment]
    logits, at_landmarks = jnp.split(logits, [len(batch.counts)])
    of_classes, binary = jnp.split(logits, [architecture.classes], axis=1)
    log_probabilities = jax.nn.log_softmax(of_classes)
    total = -jnp.sum(log_probabilities * batch.counts)
    if batch.partial_labels is not None:
        total += jnp.sum(_partial_loss(log_probabilities, batch.partial_labels))
    if batch.binary_labels is not None:
        errors = _binary_loss(binary, batch.binary_labels)
        # Unscored prefixes have these labels too, and must not drown the next activity.
        weight = BINARY_WEIGHT * jnp.sum(batch.counts) / len(batch.counts)
        total += weight * jnp.sum(errors * (batch.binary_labels >= 0))
    if later is not None:
        of_classes, binary = jnp.split(at_landmarks, [architecture.classes], axis=1)
        total += later.weights[:, 0] @ _partial_loss(
            jax.nn.log_softmax(of_classes), later.likelihoods
        )
        errors = _binary_loss(binary, later.binary_labels)
        total += BINARY_WEIGHT * jnp.sum(errors * later.weights[:, 1:])
    return total, carry


def _partial_loss(log_probabilities: Array, likelihoods: np.ndarray) -> Array:
    return -jnp.log(jnp.sum(jnp.exp(log_probabilities) * likelihoods, axis=1) + 1e-6)


def _binary_loss(logits: Array, labels: np.ndarray) -> Array:
    return -jax.nn.log_sigmoid((2.0 * labels - 1) * logits)


State = tuple[Parameters, optax.OptState]


def _adamw(rate: Array | float, weight_decay: Array | float) -> optax.GradientTransformation:
    def kernels(parameters: Parameters) -> Parameters:
        return jax.tree.map(lambda array: array.ndim > 1, parameters)

    return optax.adamw(rate, weight_decay=weight_decay, mask=kernels)


@jax.jit
def _start(parameters: Parameters) -> State:
    return parameters, _adamw(0.0, 0.0).init(parameters)


@jax.jit(static_argnums=0, donate_argnums=(1, 2), compiler_options=COMPILER_OPTIONS)
def _step(
    architecture: Architecture, state: State, carry: Carry, batch: Batch, settings: Array
) -> tuple[State, Carry]:
    """`settings` are arguments and not constants, so that fits of one shape share a compilation."""
    (parameters, moments), (rate, weight_decay, batch_size) = state, settings
    gradients, carry = jax.grad(loss, has_aux=True)(parameters, architecture, carry, batch)
    gradients = jax.tree.map(lambda total: total / batch_size, gradients)
    updates, moments = _adamw(rate, weight_decay).update(gradients, moments, parameters)
    return (optax.apply_updates(parameters, updates), moments), carry


def _rates(recipe: Recipe, steps: int) -> Float[np.ndarray, " steps"]:
    if not recipe.annealed:
        return np.full(steps, recipe.learning_rate)
    progress = (np.arange(steps) + 0.5) / steps
    cosine = (1 + np.cos(np.pi * progress)) / 2
    return recipe.learning_rate * np.minimum(progress / WARM_UP, 1) * cosine


@dataclass(frozen=True)
class Validation:
    logits: Float[np.ndarray, "prefixes classes"]
    labels: Int[np.ndarray, " prefixes"]

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.logits.argmax(axis=1) == self.labels))

    def calibration(self) -> tuple[float, float]:
        """The factor on the logits that gives the least log loss, and that loss."""
        seen = np.flatnonzero(self.labels >= 0)
        seen = seen[:: len(seen) // _ENOUGH_TO_CALIBRATE + 1]
        logits, right = self.logits[seen], (np.arange(len(seen)), self.labels[seen])
        factor = 1.0
        # Newton's method. The loss is convex, and the bounds guard against a handful of prefixes.
        for _ in range(3):
            probabilities = np.exp(log_softmax(factor * logits))
            mean = (probabilities * logits).sum(axis=1)
            slope = (mean - logits[right]).sum()
            curvature = (probabilities * (logits - mean[:, None]) ** 2).sum()
            factor = float(np.clip(factor - slope / (curvature + 1e-6), 0.5, 1.5))
        return factor, -float(log_softmax(factor * logits)[right].sum()) / max(len(seen), 1)


class Validator:
    """Scores all validation prefixes or, given a limit, a fresh sample of cases each time."""

    def __init__(self, examples: Examples, limit: int | None, random: np.random.Generator) -> None:
        self._examples, self._random = examples, random
        self._limit = limit if limit and examples.scored.sum() > limit else None
        self._trie = PrefixTrie(examples)
        self._whole = self._trie.pack(lane_count())

    def __call__(self, trained: TrainedNetwork, sampled: bool = True) -> Validation:
        examples, packing = self._examples, self._whole
        if self._limit and sampled:
            counts = np.add.reduceat(examples.scored, examples.starts, dtype=int)
            order = self._random.permutation(len(counts))
            chosen = np.zeros(len(counts), bool)
            chosen[order] = np.cumsum(counts[order]) - counts[order] < self._limit
            packing = self._trie.pack(lane_count(), chosen)
        events = np.flatnonzero(examples.scored & (packing.positions >= 0))
        return Validation(class_logits(trained, packing, events), examples.labels[events])
