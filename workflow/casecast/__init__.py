"""Learn from a process event log what running cases will do next.

    model = casecast.fit("history.csv", outcomes=["Escalated"])
    model.predict("open cases.csv")

The functions import the library when called, because every command and job imports this module.
"""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

from casecast.errors import CasecastError

if TYPE_CHECKING:
    import polars as pl

    from casecast.forecast.model import Model

__version__ = "0.1.0"
__all__ = ["CasecastError", "fit", "load", "read_log"]


def read_log(log: Any, **reading: Any) -> pl.DataFrame:
    """The event table of a file, or of a pandas or polars frame.

    `reading` takes a log's settings where the default is wrong: `case`, `activity`, `time`,
    `time_format`, `timezone`, `encoding` and `decimal`. Times are in UTC or, so that a model fitted
    to the table knows it, in `timezone`.
    """
    from casecast.logs import read
    from casecast.logs.schema import TIME
    from casecast.settings import Reading, parse

    found = read.read_log(log, parse(Reading, reading))
    zone = found.layout.timezone or "UTC"
    return found.events.with_columns(found.events[TIME].dt.convert_time_zone(zone))


def fit(log: Any, **settings: Any) -> Model:
    """A model of `log`, a path or a frame, with `predict`, `save` and `quality`.

    `settings` are those of `read_log`; `attributes`, `exclude`, `case_attributes`,
    `end_activities` and `outcomes`; and `features`, `recipe`, `training`, `seed` and `device`.
    """
    from casecast.forecast.learn import fit_model
    from casecast.logs import read
    from casecast.settings import Fitting, parse

    fitting = parse(Fitting, settings)
    return fit_model(read.read_log(log, fitting), fitting, fitting.features, fitting)


def load(folder: str | PathLike[str]) -> Model:
    """The model that `casecast fit`, the workflow or `save` wrote to `folder`."""
    from casecast.forecast.model import Model

    return Model.load(folder)
