"""The ordinary fit: from a log to a model. A backtest runs it on the log of each past date."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import cached_property
from zoneinfo import ZoneInfo

import polars as pl

from casecast import __version__
from casecast.features.event_features import misleading
from casecast.features.selection import CANDIDATE, Attributes, select_attributes
from casecast.forecast.manifest import Manifest
from casecast.forecast.model import Model, attributes_of
from casecast.forecast.shift import fit_profile, fit_status_profile
from casecast.learners import find_learner
from casecast.learners.base import Past, Predictor, TrainingData
from casecast.learners.boosting.cure_trees import CureModel
from casecast.logs.event_log import EventLog
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.messages import counted, quoted
from casecast.settings import ATTRIBUTE_THRESHOLD, Fitting
from casecast.snapshots.as_of import find_as_of
from casecast.snapshots.export_time import note_strays
from casecast.snapshots.past_dates import past_dates
from casecast.snapshots.prefixes import prefix_lengths
from casecast.snapshots.running.in_progress import fit_step_durations
from casecast.snapshots.running.status import earlier_settings
from casecast.snapshots.sanity_checks import check_settings, require_history
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold, TooLittleDataError, split_snapshot
from casecast.snapshots.targets import Targets
from casecast.vocabulary import Vocabulary

NOTABLE = 0.01
"""Delayed entry costs most logs a few steps. Past this share of them, the user is told."""


class Fitter:
    """All that is settled about a log before a learner is chosen."""

    def __init__(self, log: EventLog, settings: Fitting, later: "Fitter | None" = None) -> None:
        """Where `log` was cut from a later export, `later` is that export's fitter."""
        self.settings, self.snapshot = settings, Snapshot.of(log.events, settings)
        # A backtest's members at one date weigh the blend at the next, so they are kept.
        self._predictors: dict[type, Predictor] = {}
        self._fitted_at: dict[datetime, dict[type, Predictor]] = {}
        export: Attributes | None = later._vetoing if later else None
        require_history(self.snapshot)
        self.log = replace(log, events=self.snapshot.events)
        self.notes_on_strays = note_strays(log.events, self.snapshot.as_of)
        self._verdicts = select_attributes(self.snapshot, settings, ATTRIBUTE_THRESHOLD, export)
        self.attributes = Attributes.of(self._verdicts)
        self._vetoing: Attributes = export or self.attributes
        fold = self._split()
        data = TrainingData(
            fold, Targets.next_activity(fold.part("train")), self.attributes, settings
        )
        self._cure = CureModel.fit(data, self.snapshot)
        if self._cure:
            self.snapshot = self._cure.refine(self.snapshot)
            require_history(self.snapshot)

    @classmethod
    def of(cls, log: EventLog, settings: Fitting) -> "Fitter":
        """For a whole export, against which the settings are checked."""
        find_learner(settings.learner)
        check_settings(log.events, settings, settings.outcomes)
        return cls(log, settings)

    def earlier(self, kept: pl.Series) -> "Fitter":
        """The fitter of these events alone, which knows nothing of the others."""
        log = replace(self.log, events=self.log.events.filter(kept))
        return Fitter(log, earlier_settings(self.settings, self.log.events), self)

    def at(self, date: datetime) -> "Fitter":
        past = self.earlier((self.log.events[TIME] <= date).fill_null(False))
        past._fitted_at, past._predictors = self._fitted_at, self._fitted_at.setdefault(date, {})
        return past

    def fit(self, learner: str, progress: Callable[[float], None] = lambda share: None) -> Model:
        data, events = replace(self._data, progress=progress), self.snapshot.events
        predictor, running = data.fitted(find_learner(learner)), self.settings.running
        used = [ACTIVITY, *attributes_of(predictor, self._cure)]
        texts = [name for name in used if events.schema[name] == pl.String]
        starts = events[ACTIVITY].filter(prefix_lengths(events) == 1).value_counts(name="")
        manifest = Manifest(
            casecast=__version__,
            learner=learner,
            features=predictor.features,
            cases=events[CASE].n_unique(),
            running_cases=len(self.snapshot.running),
            period=self._period(),
            layout=self.log.layout,
            end_rule=self.snapshot.end_rule,
            status=fit_status_profile(self.snapshot, running)
            if isinstance(running, dict)
            else None,
            starts=dict(starts.sort(ACTIVITY).rows()),
            step_durations=fit_step_durations(events, self.log.layout.start),
            profiles={name: fit_profile(self.snapshot, name) for name in used},
            known_values={name: Vocabulary.of(events[name]).values for name in texts},
            notes=list(self._notes(data.train, predictor.features)),
        )
        return Model(predictor, manifest, self._cure)

    @cached_property
    def _data(self) -> TrainingData:
        fold = self._split()
        targets = Targets.every(fold.part("train"), self.settings.outcomes)
        given = fold, targets, self.attributes, self.settings
        return TrainingData(*given, past=self._past, predictors=self._predictors)

    def _split(self) -> Fold:
        return Fold.of(self.snapshot.events, split_snapshot(self.snapshot, self.settings.seed))

    def _past(self, learners: Sequence[type[Predictor]]) -> Past | None:
        for date in past_dates(self.snapshot, 1):
            with suppress(TooLittleDataError):
                fitted = self._fitted_at.setdefault(date, {})
                if not fitted.keys() >= set(learners):
                    self.at(date)._data.fitted_together(learners)
                return Past(date.timestamp(), [fitted[learner] for learner in learners])
        return None

    def _period(self) -> tuple[datetime, datetime] | None:
        """With the log's offset at its end, so that the times show as the log has them."""
        first, (last, zone) = self.log.events[TIME].min(), find_as_of(self.log, self.snapshot.as_of)
        if not (isinstance(first, datetime) and last):
            return None
        offset = timezone(last.astimezone(ZoneInfo(zone)).utcoffset() or timedelta())
        return first.astimezone(offset), last.astimezone(offset)

    def _notes(self, train: Fold, features: str) -> Iterator[str]:
        yield from self.notes_on_strays
        if features == "Full" and len(
            named := self._verdicts.filter(reason=CANDIDATE)["attribute"]
        ):
            yield (
                f"Not used, for having one value for a whole case: {quoted(named, 10)}. They show "
                "no leak. If they are known when a case starts, add --case-attributes auto, or "
                "name those that are."
            )
        late = self._data.fold.prefixes.drop_nulls("entry")
        unused = late.filter(~pl.col("scored"), pl.col("next").is_not_null()).height
        if unused > NOTABLE * self._data.fold.prefixes.height:
            cases, entry = counted(late["case"].n_unique(), "case"), late["entry"][0]
            yield (
                f"Hardly any case ended before {entry:%Y-%m-%d}, though {cases} had been open for "
                "long. The export seems to lack the cases that had ended by then, so the model "
                f"ignores the {counted(unused, 'step')} that the others took before that day."
            )
        if features == "Full" and train.events[TIME].count() and misleading(train):
            yield "The log covers under two weeks, so the model does not use the weekday."
