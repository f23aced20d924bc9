"""The ordinary fit: from a log to a model. A backtest runs it on the log of each past date."""

from collections.abc import Callable, Iterator
from functools import cached_property

import polars as pl

from casecast import __version__
from casecast.features.event_features import misleading
from casecast.features.selection import Attributes, select_attributes
from casecast.forecast.manifest import Manifest
from casecast.forecast.model import Model
from casecast.learners import find_learner
from casecast.learners.base import TrainingData
from casecast.logs.event_log import EventLog
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.messages import counted
from casecast.settings import ATTRIBUTE_THRESHOLD, Fitting
from casecast.snapshots.snapshot import Snapshot, require_activities
from casecast.snapshots.splits import Fold, split_snapshot
from casecast.snapshots.targets import Targets
from casecast.vocabulary import Vocabulary

NOTABLE = 0.01
"""Delayed entry costs most logs a few steps. Past this share of them, the user is told."""


class Fitter:
    """All that is settled about a log before a learner is chosen."""

    def __init__(self, log: EventLog, settings: Fitting, export: Attributes | None = None) -> None:
        """Where `log` was cut from a later export, `export` has that export's attributes."""
        self.log, self.settings = log, settings
        verdicts = select_attributes(log.events, settings, ATTRIBUTE_THRESHOLD, export)
        self.attributes = Attributes.of(verdicts)
        self.snapshot = Snapshot.of(log.events, settings.end_activities)

    @classmethod
    def of(cls, log: EventLog, settings: Fitting) -> "Fitter":
        """For a whole export, against which the settings are checked."""
        find_learner(settings.learner)
        require_activities(
            log.events, end_activities=settings.end_activities, outcomes=settings.outcomes
        )
        return cls(log, settings)

    def fit(self, learner: str, progress: Callable[[float], None] = lambda share: None) -> Model:
        targets = Targets.every(self._fold.part("train"), self.settings.outcomes)
        data = TrainingData(self._fold, targets, self.attributes, self.settings, progress)
        predictor, events = find_learner(learner).fit(data), self.snapshot.events
        texts = [n for n in (ACTIVITY, *predictor.attributes) if events.schema[n] == pl.String]
        manifest = Manifest(
            casecast=__version__,
            learner=learner,
            features=predictor.features,
            cases=events[CASE].n_unique(),
            running_cases=len(self.snapshot.running),
            layout=self.log.layout,
            end_rule=self.snapshot.end_rule,
            known_values={name: Vocabulary.of(events[name]).values for name in texts},
            notes=list(self._notes(data.train, predictor.features)),
        )
        return Model(predictor, manifest)

    @cached_property
    def _fold(self) -> Fold:
        return Fold.of(self.snapshot.events, split_snapshot(self.snapshot, self.settings.seed))

    def _notes(self, train: Fold, features: str) -> Iterator[str]:
        late = self._fold.prefixes.drop_nulls("entry")
        unused = late.filter(~pl.col("scored"), pl.col("next").is_not_null()).height
        if unused > NOTABLE * self._fold.prefixes.height:
            cases, entry = counted(late["case"].n_unique(), "case"), late["entry"][0]
            yield (
                f"Hardly any case ended before {entry:%Y-%m-%d}, though {cases} had been open for "
                "long. The export seems to lack the cases that had ended by then, so the model "
                f"ignores the {counted(unused, 'step')} that the others took before that day."
            )
        if features == "Full" and train.events[TIME].count() and misleading(train):
            yield "The log covers under two weeks, so the model does not use the weekday."
