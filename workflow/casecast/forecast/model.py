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
from casecast.forecast.forecaster import Forecaster
from casecast.forecast.manifest import Figure, Manifest, Trial
from casecast.forecast.table import forecast_table, in_parts
from casecast.logs.event_log import EventLog
from casecast.logs.read import read_log
from casecast.messages import quoted
from casecast.settings import Reading, parse
from casecast.snapshots.as_of import standing_at
from casecast.snapshots.running import running_cases
from casecast.vocabulary import Vocabulary


@dataclass(frozen=True, repr=False)
class Model:
    forecaster: Forecaster
    manifest: Manifest

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Self:
        return cls(*storage.load(Path(folder)))

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model to `folder`. A model that is there stays whole until this one is."""
        storage.save(self.forecaster, self.manifest, Path(folder))

    def with_trial(self, trial: Trial) -> Self:
        return replace(self, manifest=self.manifest.model_copy(update=dict(trial)))

    def __repr__(self) -> str:
        return f"<casecast model: {self.manifest.features}, from {self.manifest.cases:,} cases>"

    @property
    def quality(self) -> pl.DataFrame:
        """How well such a model did on held-out cases, each figure beside a baseline's."""
        rows = [figure.model_dump() for figure in self.manifest.quality]
        return pl.DataFrame(rows, schema=list(Figure.model_fields))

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
        self._require_columns(log)
        events, moment, zone = standing_at(log, as_of)
        running = running_cases(events, self.manifest.end_rule, moment, by_idleness=bool(moment))
        return pl.concat(
            forecast_table(self.forecaster, self._known, part, running, moment, zone)
            for part in in_parts(events, self.forecaster.capacity)
        )

    @cached_property
    def _known(self) -> dict[str, Vocabulary]:
        return {name: Vocabulary(values) for name, values in self.manifest.known_values.items()}

    def _require_columns(self, log: EventLog) -> None:
        if missing := [name for name in self.forecaster.attributes if name not in log.events]:
            raise CasecastError(
                f"The model uses {quoted(missing)}, which the log does not have. Export it too, "
                "or fit a model without it (`exclude`, --exclude)."
            )
        if self.forecaster.questions.timed and not log.layout.time:
            raise CasecastError(
                f"The model uses times, from {quoted(self.manifest.layout.time)}, and the log has "
                "none. Export them too, or name their column (`time`, --time)."
            )
