"""Hyperparameters."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    cell: str
    layers: int
    hidden: int
    embedding: int
    """Units between the input vector and the cell. With 0 the input feeds the gates directly."""
    readout: int
    """Units between the cell and the outputs, or 0."""
    epochs: int
    batch_size: int
    learning_rate: float
    annealed: bool
    """Whether the learning rate warms up and then falls along a cosine."""
    weight_decay: float
    dropout: float
    attribute_dropout: float
    validations: int
    patience: int | None
    """Training stops after this many validations without a better state."""
    calibrated: bool
    blind_share: float = 0.0
    """About this share of cases is known by its activities alone from some event on."""


PAPER = Recipe(
    cell="gru",
    layers=1,
    hidden=256,
    embedding=0,
    readout=0,
    epochs=10,
    batch_size=256,
    learning_rate=0.01,
    annealed=False,
    weight_decay=0.0,
    dropout=0.0,
    attribute_dropout=0.0,
    validations=100,
    patience=None,
    calibrated=False,
)
"""Section 7 of the paper."""


def tuned(prefixes: int) -> Recipe:
    """The default recipe for a log with this many training prefixes."""
    return Recipe(
        cell="gru",
        layers=1,
        hidden=64,
        embedding=64,
        readout=128,
        epochs=math.ceil(20),
        batch_size=256,
        learning_rate=0.005,
        annealed=True,
        weight_decay=0.1,
        dropout=0.2,
        attribute_dropout=0.2,
        validations=20,
        patience=None,
        calibrated=True,
    )
