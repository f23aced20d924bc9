"""The model that users hold: it forecasts cases, and is saved and loaded as one folder."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import polars as pl

from casecast.errors import CasecastError
from casecast.forecast import storage
from casecast.forecast.manifest import FIGURE_COLUMNS, Manifest, Quality
from casecast.forecast.table import as_text, forecast_table
from casecast.learners.base import Predictor
from casecast.logs.event_log import EventLog
from casecast.logs.read import read_log
from casecast.logs.schema import TIME
from casecast.messages import quoted
from casecast.settings import Reading, parse
from casecast.snapshots.as_of import find_as_of
from casecast.snapshots.snapshot import Snapshot
from casecast.vocabulary import Vocabulary


@dataclass(frozen=True, repr=False)
class Model:
    predictor: Predictor
    manifest: Manifest

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        return cls(*storage.load(Path(folder)))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to `folder`. A model that is there stays whole until this one is."""
        storage.save(self.predictor, self.manifest, Path(folder))

    def with_quality(self, quality: Quality) -> Self:
        return replace(self, manifest=self.manifest.model_copy(update={"quality": quality}))

    def __repr__(self) -> str:
        return f"<casecast model: {self.manifest.features}, from {self.manifest.cases:,} cases>"

    @property
    def quality(self) -> pl.DataFrame:
        """How well such a model did on the cases that were open at past dates, beside a rule."""
        rows = [figure.model_dump() for figure in self.manifest.quality.figures]
        return pl.DataFrame(rows, FIGURE_COLUMNS)

    def predict(
        self, log: Any, as_of: datetime | str | None = None, **reading: Any
    ) -> pl.DataFrame:
        """Forecast each case of `log`, a path or a frame. The result has one row a case.

        The forecast holds as of `as_of`: by default the log's latest time, or "last-event" for
        each case's own. The log is read as the model's was, unless `reading` says otherwise.
        """
        return self.forecast(self.read(log, parse(Reading, reading)), as_of)

    def read(self, source: Any, reading: Reading) -> EventLog:
        return read_log(source, reading, layout=self.manifest.layout)

    def forecast(self, log: EventLog, as_of: datetime | str | None = None) -> pl.DataFrame:
        """`predict`, for a log that has been read."""
        return as_text(self.table(log, as_of))

    def table(self, log: EventLog, as_of: datetime | str | None) -> pl.DataFrame:
        """The forecast with each continuation as a list, for scoring."""
        self._require_columns(log)
        when, zone = find_as_of(log, as_of)
        events = log.events.remove(pl.col(TIME) > when) if when else log.events
        snapshot = Snapshot(events, when, self.manifest.end_rule)
        return forecast_table(self.predictor, self._known, snapshot, zone)

    @cached_property
    def _known(self) -> dict[str, Vocabulary]:
        return {name: Vocabulary(values) for name, values in self.manifest.known_values.items()}

    def _require_columns(self, log: EventLog) -> None:
        if missing := [name for name in self.predictor.attributes if name not in log.events]:
            raise CasecastError(
                f"The model uses {quoted(missing)}, which the log does not have. Export it too, "
                "or fit a model without it (`exclude`, --exclude)."
            )
        if self.predictor.targets.next_time and not log.layout.time:
            raise CasecastError(
                f"The model uses times, from {quoted(self.manifest.layout.time)}, and the log has "
                "none. Export them too, or name their column (`time`, --time)."
            )
