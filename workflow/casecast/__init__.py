"""Learn from a process event log what running cases will do next.

    model = casecast.fit("history.csv", outcomes=["Escalated"])
    model.predict("open cases.csv")

The functions import the library when called, because every command and job imports this module.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from casecast.errors import CasecastError

if TYPE_CHECKING:
    from datetime import datetime

    import polars as pl

    from casecast.forecast.model import Model

__version__ = "0.1.0"
__all__ = ["CasecastError", "backtest", "fit", "load", "read_log"]


def read_log(log: Any, **reading: Any) -> pl.DataFrame:
    """The event table of a file, of a list of files, or of a pandas or polars frame.

    `reading` takes a log's settings where the default is wrong: `case`, `activity`, `time`,
    `time_format`, `sorting`, `milestones`, `timezone`, `encoding` and `decimal`. Times are in UTC
    or, so that a model fitted to the table knows it, in `timezone`.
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
    `end_activities`, `running` and `outcomes`; and `learner`, `features`, `recipe`, `training`,
    `seed` and `device`.
    """
    from casecast.forecast.quality import fit_with_quality
    from casecast.logs import read
    from casecast.settings import Fitting, parse

    fitting = parse(Fitting, settings)
    return fit_with_quality(read.read_log(log, fitting), fitting)


def backtest(
    log: Any, as_of: datetime | str | Sequence[datetime | str] | None = None, **settings: Any
) -> pl.DataFrame:
    """How well `fit`'s model would have forecast the cases that were open at past dates.

        casecast.backtest("history.csv", as_of=["2024-03-01", "2024-06-01"], outcomes="Escalated")

    At each time of `as_of`, by default three that are chosen for you, a model is fitted to the log
    as it stood then. `settings` are those of `fit`. The result has a row for each date and figure,
    with the columns of `Model.quality`.
    """
    from casecast.forecast.backtest import Backtester
    from casecast.forecast.fitting import Fitter
    from casecast.forecast.quality import scores_by_date
    from casecast.logs import read
    from casecast.settings import Fitting, parse

    fitting = parse(Fitting, settings)
    several = isinstance(as_of, Iterable) and not isinstance(as_of, str)
    dates: Any = list(as_of) if several else [] if as_of is None else [as_of]  # type: ignore[arg-type]
    return scores_by_date(Backtester(Fitter.of(read.read_log(log, fitting), fitting)).at(dates))


def load(folder: str | PathLike[str]) -> Model:
    """The model that `casecast fit`, the workflow or `save` wrote to `folder`."""
    from casecast.forecast.model import Model

    return Model.load(folder)
