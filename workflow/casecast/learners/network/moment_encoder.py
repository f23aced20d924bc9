"""The input that tells the network's heads how long a case has been idle, and when."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from jaxtyping import Float

from casecast.features.event_features import misleading, moment_features
from casecast.learners.base import TrainingData
from casecast.network.batches import LandmarkBatch
from casecast.snapshots.prefixes import DAY, Rows, Seconds

IDLE_KNOTS, AGE_KNOTS = 17, 25


@dataclass(frozen=True)
class MomentEncoder:
    """A number gets a column between each two knots, which rises from one to the next."""

    idle: list[float]
    age: list[float]
    weekdays: bool

    @classmethod
    def fit(cls, features: Float[np.ndarray, "moments 3"], weekdays: bool) -> Self:
        idle, age = (
            np.quantile(column, np.linspace(0, 1, knots)).tolist()
            for column, knots in zip(features.T, (IDLE_KNOTS, AGE_KNOTS), strict=False)
        )
        return cls(idle, age, weekdays)

    def encode(
        self, events: pl.DataFrame, rows: Rows, idle: Seconds
    ) -> Float[np.ndarray, "moments moment_width"]:
        """NaN where there is no idle time."""
        _, age, week = moment_features(events, rows, idle).T[..., None]
        ramps = [
            np.clip((values - knots[:-1]) / (np.diff(knots) + 1e-3), 0, 1) - 0.5
            for values, knots in ((idle[:, None], self.idle), (age, self.age))
        ]
        hour, weekday = 2 * np.pi * week / DAY, (week // DAY == np.arange(7)) & self.weekdays
        inputs = np.hstack([*ramps, weekday, np.sin(hour) / 2, np.cos(hour) / 2], dtype=np.float32)
        inputs[idle == 0] = np.nan
        return inputs


def encode_landmarks(data: TrainingData) -> tuple[MomentEncoder | None, LandmarkBatch | None]:
    """The training cases' moments between events. The network sees all events anyway."""
    if not data.targets.next_time:
        return None, None
    examples, targets = data.landmarks, data.targets
    chosen = (examples.idle > 0) & ~examples.held_out
    if not chosen.any():
        return None, None
    at = data.known.events, examples.rows[chosen], examples.idle[chosen]
    encoder = MomentEncoder.fit(moment_features(*at), weekdays=not misleading(data.train))

    likelihoods = (examples.labels[:, None] == np.arange(len(targets.classes))).astype(np.float32)
    waiting, partial = examples.partial_labels
    likelihoods[waiting] = partial
    labels = examples.binary_labels(targets)
    weights = np.column_stack(
        [
            data.recency.weights("next_activity", examples.time) * likelihoods.any(axis=1),
            data.recency.binary_weights(examples, targets) * (labels >= 0),
        ]
    ).astype(np.float32)
    rows = np.cumsum((data.known.prefixes["part"] == "train").to_numpy())[at[1]] - 1
    inputs = np.nan_to_num(encoder.encode(*at))
    return encoder, LandmarkBatch(
        rows, inputs, likelihoods[chosen], labels[chosen], weights[chosen]
    )
