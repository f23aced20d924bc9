"""From a log to a model, with a measure of how far to trust it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import polars as pl

from casecast import __version__
from casecast.errors import CasecastError
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes, select_attributes
from casecast.forecast.fitting import fit_forecaster
from casecast.forecast.forecaster import Forecaster
from casecast.forecast.manifest import Manifest, Trial
from casecast.forecast.model import Model
from casecast.forecast.quality import assess, settled
from casecast.logs.event_log import EventLog
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.messages import quoted
from casecast.settings import ATTRIBUTE_THRESHOLD, Clusterer, Learning, LogOptions, Splitting
from casecast.snapshots.running import EndRule, fit_end_rule, running_cases
from casecast.snapshots.splits import Fold, split_cases, split_for_use
from casecast.vocabulary import Vocabulary

Stages = Callable[[str, float], None]
"""Is told what is being done, and the share of it that is done."""


def _unwatched(stage: str, share: float) -> None:
    pass


def fit_model(
    log: EventLog,
    options: LogOptions,
    features: str,
    learning: Learning,
    threshold: float = ATTRIBUTE_THRESHOLD,
    clusterer: Clusterer = "builtin",
    progress: Stages = _unwatched,
) -> Model:
    """Fit twice: on earlier cases to measure quality on later ones, then on the whole log."""
    attributes = Attributes.of(select_attributes(log.events, options, threshold))
    learner = Learner(log, options, attributes, features, learning, clusterer, progress)
    trial = learner.measure()
    return learner.fit().with_trial(trial)


@dataclass(frozen=True)
class Learner:
    """The two fits behind a model. Neither needs the other, so they can run side by side."""

    log: EventLog
    options: LogOptions
    attributes: Attributes
    features: str
    learning: Learning
    clusterer: Clusterer = "builtin"
    progress: Stages = _unwatched

    def __post_init__(self) -> None:
        activities = Vocabulary.of(self.log.events[ACTIVITY]).values
        if unknown := [name for name in self.options.outcomes if name not in activities]:
            raise CasecastError(
                f"The setting `outcomes` names {quoted(unknown)}, which the log does not have. "
                f"Its activities are {quoted(activities)}."
            )

    def measure(self) -> Trial:
        """Fit to a part of the log, and assess that on the rest."""
        fold, held_out = _hold_out(self.log.events, self._running, self.learning.seed)
        if fold is None:
            return Trial(held_out=held_out, quality=[])
        if not settled(fold).any():
            held_out += ". None of them had the time to finish, so only the next activity counts"
        forecaster = self._fit_to(fold, "Measuring quality")
        return Trial(held_out=held_out, quality=assess(forecaster, fold, self.learning.seed))

    def fit(self) -> Model:
        """The model of the whole log, as yet without a trial."""
        events = self.log.events
        fold = Fold.of(events, split_for_use(events, self._running, self.learning.seed))
        forecaster = self._fit_to(fold, "Fitting the model")
        texts = [n for n in (ACTIVITY, *forecaster.attributes) if events.schema[n] == pl.String]
        manifest = Manifest(
            casecast=__version__,
            features=self.features,
            cases=events[CASE].n_unique(),
            running_cases=len(self._running),
            layout=self.log.layout,
            end_rule=self._end_rule,
            known_values={name: Vocabulary.of(events[name]).values for name in texts},
        )
        return Model(forecaster, manifest)

    @cached_property
    def _end_rule(self) -> EndRule:
        return fit_end_rule(self.log.events, self.options.end_activities)

    @cached_property
    def _running(self) -> pl.Series:
        return running_cases(self.log.events, self._end_rule)

    def _fit_to(self, fold: Fold, stage: str) -> Forecaster:
        return fit_forecaster(
            fold,
            self.attributes,
            FeatureSet.parse(self.features),
            list(dict.fromkeys(self.options.outcomes)),
            self.learning,
            self.clusterer,
            partial(self.progress, stage),
        )


def _hold_out(events: pl.DataFrame, running: pl.Series, seed: int) -> tuple[Fold | None, str]:
    """The fold on which to measure quality, and which cases it tests, in words."""
    choices: list[tuple[Literal["temporal", "folds"], pl.DataFrame, str]] = [
        (
            "temporal",
            events.drop_nulls(TIME),
            "the latest third of the cases, by a model of the log as it stood before them",
        ),
        ("folds", events, "a random third of the cases, because times do not set any apart"),
    ]
    for split, usable, words in choices:
        with suppress(CasecastError):
            prefixes = split_cases(usable, running, Splitting(split=split, folds=1, seed=seed), 0)
            return Fold.of(usable, prefixes), words
    return None, "no cases, because the log has too few to hold any out"
