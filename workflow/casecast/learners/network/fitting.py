"""Training a network on a fold's tensors, as the user's settings say."""

from collections.abc import Callable
from dataclasses import replace

import jax
import numpy as np

from casecast.errors import CasecastError
from casecast.features.tensors import Tensors
from casecast.network.architecture import Architecture
from casecast.network.batches import Batches, Examples, LandmarkBatch
from casecast.network.padding import pad, round_up, trim
from casecast.network.recipe import PAPER, Recipe, tuned
from casecast.network.training import TrainingResult, Validator, train
from casecast.settings import Learning


def choose_recipe(learning: Learning, tensors: Tensors) -> Recipe:
    recipe = PAPER if learning.recipe == "paper" else tuned(int(tensors.train.scored.sum()))
    return replace(recipe, **learning.training.model_dump(exclude_none=True))


def train_network(
    tensors: Tensors,
    recipe: Recipe,
    learning: Learning,
    validation_limit: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
    landmarks: LandmarkBatch | None = None,
) -> TrainingResult:
    binary, classes = tensors.binary_labels, len(tensors.classes)
    architecture = Architecture(
        width=round_up(tensors.width, 32),
        classes=classes,
        binary_outputs=0 if binary is None else binary.shape[1],
        moment_width=0 if landmarks is None else landmarks.inputs.shape[1],
        **{
            name: getattr(recipe, name)
            for name in ("cell", "layers", "hidden", "embedding", "readout")
        },
    )
    partial = tensors.partial_labels if recipe.probabilistic else None
    examples = Examples(
        **vars(tensors.train), binary_labels=binary, partial_labels=partial, landmarks=landmarks
    )
    # A forecast's model is fitted at several dates, whose logs differ by a rare activity or a bin.
    padded, examples = pad(architecture, examples) if landmarks else (architecture, examples)
    random = np.random.default_rng(learning.seed)
    with jax.default_device(find_device(learning.device)):
        batches = Batches(examples, tensors.slot_fields, padded, recipe, random)
        validator = Validator(Examples(**vars(tensors.validation)), validation_limit, random)
        result = train(padded, batches, validator, recipe, random, progress)
    return replace(result, best=trim(result.best, architecture))


def find_device(wanted: str) -> jax.Device:
    """JAX's first device of a kind, `cpu` or `gpu`. `auto` takes a GPU if there is one."""
    try:
        return jax.devices(None if wanted == "auto" else wanted)[0]
    except RuntimeError:
        raise CasecastError(
            f"`device: {wanted}` was asked for, but JAX finds no such device. Install the `cuda` "
            "extra on a machine with an NVIDIA GPU, or set `device` to `auto` or `cpu`."
        ) from None
