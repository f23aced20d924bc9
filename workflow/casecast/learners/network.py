"""Fitting the recurrent network to a fold's tensors."""

import dataclasses
import time

import jax
import numpy as np
from jaxtyping import Float

from casecast.errors import CasecastError
from casecast.features.tensors import Part, Tensors
from casecast.learners.fit import Fit
from casecast.network.batches import Batches
from casecast.network.cases import Examples
from casecast.network.devices import CompileClock, find_device
from casecast.network.inference import lane_count, logits
from casecast.network.network import Network, TrainedNetwork, rounded
from casecast.network.probabilities import log_softmax
from casecast.network.recipe import PAPER, Recipe, tuned
from casecast.network.training import Progress, Training, train
from casecast.network.tree import Tree
from casecast.network.validation import Validator
from casecast.settings import Learning
from casecast.snapshots.splits import SAMPLE_PER_VALIDATION

_SHAPE = ("cell", "layers", "hidden", "embedding", "readout")


def train_gru(
    tensors: Tensors, learning: Learning, protocol: str = "complete"
) -> tuple[Fit, TrainedNetwork]:
    """Train on a fold and predict its test prefixes."""
    device, clock = require_device(learning.device), CompileClock()
    limit = None if protocol == "complete" else SAMPLE_PER_VALIDATION
    with jax.default_device(device), clock.running():
        began = time.time()
        training = fit_network(tensors, choose_recipe(learning, tensors), learning.seed, limit)
        trained = time.time()
        probabilities = predict(training.best, tensors.test)
        ended = time.time()

    def seconds(start: float, end: float) -> float:
        return end - start - clock.between(start, end)

    fit = Fit(
        classes=tensors.classes,
        probabilities=probabilities,
        validation_accuracy=training.accuracy,
        input_width=tensors.width,
        train_seconds=seconds(began, trained),
        predict_seconds=seconds(trained, ended),
        compile_seconds=clock.between(began, ended),
        device=device.device_kind,
        history=[(seconds(began, moment), accuracy) for moment, accuracy in training.history],
    )
    return fit, training.best


def require_device(wanted: str) -> jax.Device:
    device = find_device(wanted)
    if device is None:
        raise CasecastError(
            f"`device: {wanted}` was asked for, but JAX finds no such device. Install the `cuda` "
            "extra on a machine with an NVIDIA GPU, or set `device` to `auto` or `cpu`."
        )
    return device


def choose_recipe(learning: Learning, tensors: Tensors) -> Recipe:
    recipe = PAPER if learning.recipe == "paper" else tuned(int(tensors.train.scored.sum()))
    return dataclasses.replace(recipe, **learning.training.model_dump(exclude_none=True))


def fit_network(
    tensors: Tensors,
    recipe: Recipe,
    seed: int,
    validation_limit: int | None = None,
    answers: np.ndarray | None = None,
    progress: Progress | None = None,
) -> Training:
    """Train one network. `answers`, row by row with the training part, give it further outputs."""
    random = np.random.default_rng(seed)
    questions = 0 if answers is None else answers.shape[1]
    shape = {name: getattr(recipe, name) for name in _SHAPE}
    network = Network(rounded(tensors.width), len(tensors.classes), questions, **shape)
    waits = tensors.waits if recipe.probabilistic else None
    examples = Examples(
        **vars(tensors.train),
        answers=answers,
        waits=(waits.places, waits.chances) if waits else None,
    )
    batches = Batches(examples, tensors.slot_fields, network, recipe, random)
    validator = Validator(Examples(**vars(tensors.validation)), validation_limit, random)
    return train(network, batches, validator, recipe, random, progress)


def predict(trained: TrainedNetwork, part: Part) -> Float[np.ndarray, "prefixes classes"]:
    """The probability of each class after each scored prefix."""
    layout = Tree(Examples(**vars(part))).walk(lane_count())
    outputs = logits(trained, layout, np.flatnonzero(part.scored))
    return np.exp(log_softmax(outputs[:, : trained.network.classes]))
