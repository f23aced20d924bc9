"""What a model hands back from one fold, be it a network or a baseline."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Float

from casecast.snapshots.splits import PARTS, Fold


@dataclass(frozen=True)
class Fit:
    classes: list[str]
    """The answers that the model can give."""
    probabilities: Float[np.ndarray, "prefixes classes"]
    """For the scored test prefixes, in the fold's order."""
    validation_accuracy: float
    input_width: int
    train_seconds: float
    predict_seconds: float
    compile_seconds: float = 0.0
    device: str = "cpu"
    history: list[tuple[float, float]] = field(default_factory=list)
    """Seconds of training and the validation accuracy at that time."""


def scored_rows(fold: Fold) -> list[Bool[np.ndarray, " events"]]:
    """The prefixes that every model is trained, validated and tested on."""
    prefixes = fold.prefixes
    return [((prefixes["part"] == part) & prefixes["scored"]).to_numpy() for part in PARTS]
