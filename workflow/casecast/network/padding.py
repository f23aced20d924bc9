"""Rounding a network's sizes up, so that fits of about one shape share a compilation."""

from dataclasses import replace

import numpy as np

from casecast.network.architecture import Architecture, TrainedNetwork
from casecast.network.batches import Examples


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def pad(sizes: Architecture, examples: Examples) -> tuple[Architecture, Examples]:
    """Add classes that never occur, and binary outputs that have no labels."""
    later, binary = examples.landmarks, examples.binary_labels
    assert later is not None
    assert binary is not None
    classes, outputs = round_up(sizes.classes, 16), round_up(sizes.binary_outputs, 64)
    rows, likelihoods = examples.partial_labels or (np.zeros(0, int), np.zeros((0, 0), np.float32))
    return replace(sizes, classes=classes, binary_outputs=outputs), replace(
        examples,
        binary_labels=_widened(binary, outputs, -1),
        partial_labels=(rows, _widened(likelihoods, classes)),
        landmarks=later._replace(
            likelihoods=_widened(later.likelihoods, classes),
            binary_labels=_widened(later.binary_labels, outputs),
            weights=_widened(later.weights, 1 + outputs),
        ),
    )


def trim(trained: TrainedNetwork, sizes: Architecture) -> TrainedNetwork:
    """Take off the outputs that `pad` added."""
    kept = np.append(
        np.arange(sizes.classes), trained.architecture.classes + np.arange(sizes.binary_outputs)
    )
    heads = ["output"] if sizes.readout else ["output", "moment"]
    parameters = {
        layer: {
            name: array[..., kept] if layer in heads else array for name, array in arrays.items()
        }
        for layer, arrays in trained.parameters.items()
    }
    return TrainedNetwork(sizes, parameters)


def _widened(array: np.ndarray, columns: int, fill: int = 0) -> np.ndarray:
    return np.pad(array, ((0, 0), (0, columns - array.shape[1])), constant_values=fill)
