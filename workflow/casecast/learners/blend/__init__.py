"""The default learner: the network, the trees and the rule, weighted by their past results."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from casecast.files import read_json, write_json
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.learners.blend.mixing import Weights
from casecast.learners.blend.weighing import weigh
from casecast.learners.boosting import Boosting
from casecast.learners.network import NetworkPredictor
from casecast.learners.rule import Rule
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes

MEMBERS: tuple[type[Predictor], ...] = (NetworkPredictor, Boosting, Rule)
_FILE = "blend.json"


@dataclass(frozen=True)
class Blend(Predictor):
    targets: Targets
    members: list[Predictor]
    at_event: Weights
    """For a case as of its own last event."""
    waiting: Weights
    """For a case that has been idle."""

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        past, members = data.past(MEMBERS), data.fitted_together(MEMBERS)
        return cls(data.targets, members, *weigh(data, members, past))

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        found = [member.predict(events, rows, idle) for member in self.members]
        mixed = zip(self.waiting.mix(found), self.at_event.mix(found), strict=True)
        waiting = idle[:, None] > 0
        parts = (None if a is None or b is None else np.where(waiting, a, b) for a, b in mixed)
        return Prediction(*parts)._replace(states=found[0].states)  # type: ignore[arg-type]

    def extend(self, states: np.ndarray, activities: Codes) -> Prediction:
        return self.members[0].extend(states, activities)

    def save(self, folder: Path) -> None:
        for member in self.members:
            member.save(folder)
        write_json(
            folder / _FILE, {"at_event": asdict(self.at_event), "waiting": asdict(self.waiting)}
        )

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        weights = {when: Weights(**each) for when, each in read_json(files[_FILE]).items()}
        return cls(targets, [learner.load(files, targets) for learner in MEMBERS], **weights)

    @property
    def quickest(self) -> Predictor:
        return self.members[-1]

    @property
    def features(self) -> str:
        return self.members[0].features

    @property
    def attributes(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.attributes))

    @property
    def input_width(self) -> int:
        return self.members[0].input_width
