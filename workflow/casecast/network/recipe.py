"""Hyperparameters."""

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
    rare_count: int
    """A value that occurs this often is hidden half of the time as well; a rarer one, more."""
    validations: int
    patience: int | None
    """Training stops after this many validations without a better state."""
    probabilistic: bool
    """Whether to use partial labels, keep the state of least log loss and calibrate it."""
    suffix_dropout: float = 0.0
    """About this share of cases shows only its activities from some event on."""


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
    rare_count=0,
    validations=100,
    patience=None,
    probabilistic=False,
)
"""Section 7 of the paper."""


def tuned(prefixes: int) -> Recipe:
    """The default recipe for this many training prefixes.

    The less there is to learn from, the more passes it takes and the more it is held back.
    """
    scarcity = 20_000 / prefixes
    return Recipe(
        cell="gru",
        layers=1,
        hidden=64,
        embedding=96,
        readout=128,
        epochs=_within(3, round(20 * scarcity**0.5), 30),
        batch_size=_within(32, prefixes // 8, 256),
        learning_rate=0.007,
        annealed=True,
        weight_decay=min(0.7 * scarcity, 2.0),
        dropout=_within(0.1, 0.5 * scarcity**0.5, 0.5),
        attribute_dropout=_within(0.05, 0.2 * scarcity**0.5, 0.2),
        rare_count=50,
        validations=10,
        patience=5,
        probabilistic=True,
    )


def _within[Number: (int, float)](low: Number, value: Number, high: Number) -> Number:
    return max(low, min(value, high))
