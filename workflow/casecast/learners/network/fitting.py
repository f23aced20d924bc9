"""Training a network on a fold's tensors, as the user's settings say."""

from collections.abc import Callable
from dataclasses import replace

import jax
import numpy as np

from casecast.errors import CasecastError
from casecast.features.tensors import Tensors
from casecast.network.architecture import Architecture
from casecast.network.batches import Batches, Examples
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
) -> TrainingResult:
    binary = tensors.binary_labels
    architecture = Architecture(
        width=-(-tensors.width // 32) * 32,  # Rounded up, so that like fits share a compilation.
        classes=len(tensors.classes),
        binary_outputs=0 if binary is None else binary.shape[1],
        **{
            name: getattr(recipe, name)
            for name in ("cell", "layers", "hidden", "embedding", "readout")
        },
    )
    partial = tensors.partial_labels if recipe.probabilistic else None
    examples = Examples(**vars(tensors.train), binary_labels=binary, partial_labels=partial)
    random = np.random.default_rng(learning.seed)
    with jax.default_device(find_device(learning.device)):
        batches = Batches(examples, tensors.slot_fields, architecture, recipe, random)
        validator = Validator(Examples(**vars(tensors.validation)), validation_limit, random)
        return train(architecture, batches, validator, recipe, random, progress)


def find_device(wanted: str) -> jax.Device:
    """JAX's first device of a kind, `cpu` or `gpu`. `auto` takes a GPU if there is one."""
    try:
        return jax.devices(None if wanted == "auto" else wanted)[0]
    except RuntimeError:
        raise CasecastError(
            f"`device: {wanted}` was asked for, but JAX finds no such device. Install the `cuda` "
            "extra on a machine with an NVIDIA GPU, or set `device` to `auto` or `cpu`."
        ) from None
