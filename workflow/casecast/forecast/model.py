"""The model that users hold: it forecasts cases, and is saved and loaded as one folder."""

import warnings
from dataclasses import dataclass, replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from casecast.errors import CasecastError
from casecast.forecast import storage
from casecast.forecast.manifest import FIGURE_COLUMNS, Manifest, Quality
from casecast.forecast.notes import note_age
from casecast.forecast.shift import refuse_shift, refuse_status_shift
from casecast.forecast.table import as_text, forecast_table
from casecast.learners.base import Predictor
from casecast.learners.boosting.cure_trees import CureModel
from casecast.logs.event_log import EventLog
from casecast.logs.read import read_log
from casecast.logs.values import respelled
from casecast.messages import quoted
from casecast.settings import Predicting, Reading, Running, parse
from casecast.snapshots.as_of import NOW, find_as_of
from casecast.snapshots.export_time import export_time, note_strays
from casecast.snapshots.running.status import for_the_past, require_values, stated_running
from casecast.snapshots.snapshot import Snapshot, until


class Result(NamedTuple):
    table: pl.DataFrame
    snapshot: Snapshot
    notes: list[str]


def attributes_of(predictor: Predictor, cure: CureModel | None) -> list[str]:
    return list(dict.fromkeys(predictor.attributes + (cure.attributes if cure else [])))


@dataclass(frozen=True, repr=False)
class Model:
    predictor: Predictor
    manifest: Manifest
    cure: CureModel | None
    """None for a log that is small or has no times, and in format 1."""

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        return cls(*storage.load(Path(folder)))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to `folder`. A model that is there stays whole until this one is."""
        storage.save(self.predictor, self.manifest, self.cure, Path(folder))

    def with_quality(self, quality: Quality) -> Self:
        return replace(self, manifest=self.manifest.model_copy(update={"quality": quality}))

    def __repr__(self) -> str:
        return f"<casecast model: {self.manifest.features}, from {self.manifest.cases:,} cases>"

    @property
    def attributes(self) -> list[str]:
        """Those that a log must have."""
        return attributes_of(self.predictor, self.cure)

    @property
    def quality(self) -> pl.DataFrame:
        """How well such a model did on the cases that were open at past dates, beside a rule."""
        rows = [figure.model_dump() for figure in self.manifest.quality.figures]
        return pl.DataFrame(rows, FIGURE_COLUMNS)

    def predict(
        self, log: Any, as_of: datetime | str | None = None, **settings: Any
    ) -> pl.DataFrame:
        """Forecast each case of `log`: a path, a list of paths or a frame. One row a case.

        The forecast holds as of `as_of`: by default the time of the export, else a given time,
        "now", or "last-event" for each case's own. The log is read as the model's was, unless
        `settings` say otherwise. They are those of `read_log`, and `running`.
        """
        given = parse(Predicting, settings)
        result = self.forecast(self.read(log, given), as_of, given.running)
        for note in result.notes:
            warnings.warn(note, stacklevel=2)
        return result.table

    def read(self, source: Any, reading: Reading) -> EventLog:
        return read_log(source, reading, layout=self.manifest.layout)

    def forecast(
        self, log: EventLog, as_of: datetime | str | None = None, running: Running = None
    ) -> Result:
        """`predict`, for a log that has been read."""
        snapshot, zone = self._snapshot(log, as_of, running)
        if isinstance(running, dict) and log.events.height:
            require_values(log.events, running)
        if not running and self.manifest.status and snapshot.stated is not None:
            refuse_status_shift(snapshot, self.manifest.status)
        refuse_shift(snapshot, self.manifest.profiles, self.manifest.known)
        notes = [
            *(note_strays(log.events, snapshot.as_of) if as_of is None else []),
            *note_age(self.manifest, snapshot.as_of, given=as_of not in (None, NOW)),
        ]
        table = forecast_table(self.predictor, self.manifest, snapshot, zone)
        return Result(as_text(table), snapshot, notes)

    def table(self, log: EventLog, as_of: datetime | str) -> pl.DataFrame:
        """For scoring a part of the model's own log. Each continuation is a list."""
        return forecast_table(self.predictor, self.manifest, *self._snapshot(log, as_of, None))

    def _snapshot(
        self, log: EventLog, as_of: datetime | str | None, running: Running
    ) -> tuple[Snapshot, str]:
        """Returns the zone in which to show times too."""
        self._require_columns(log)
        when, zone = find_as_of(log, as_of)
        events = log.events.filter(kept := until(log.events, when))
        for name, vocabulary in self.manifest.known.items():
            if vocabulary.lacks(events[name]).any():
                events = events.with_columns(
                    respelled(events[name], pl.Series(vocabulary.values, dtype=pl.String))
                )
        running = running or (self.manifest.status.running if self.manifest.status else None)
        if isinstance(running, dict) and not kept.all() and when < export_time(log.events):  # type: ignore[operator]
            running = for_the_past(log.events, running)
        snapshot = Snapshot(events, when, self.manifest.end_rule, stated_running(events, running))
        return self.cure.refine(snapshot) if self.cure else snapshot, zone

    def _require_columns(self, log: EventLog) -> None:
        if missing := [name for name in self.attributes if name not in log.events]:
            raise CasecastError(
                f"The model uses {quoted(missing)}, which the log does not have. Export it too, "
                "or fit a model without it (`exclude`, --exclude)."
            )
        if self.predictor.targets.next_time and not log.layout.time:
            raise CasecastError(
                f"The model uses times, from {quoted(self.manifest.layout.time)}, and the log has "
                "none. Export them too, or name their column (`time`, --time)."
            )
