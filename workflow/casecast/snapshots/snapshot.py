"""A log as it stood at one time. Fitting and forecasting see a snapshot and nothing else."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.schema import ACTIVITY, TIME
from casecast.messages import quoted
from casecast.snapshots.running import EndRule, fit_end_rule, running_cases


@dataclass(frozen=True)
class Snapshot:
    events: pl.DataFrame
    """None is later than `as_of`."""
    as_of: datetime | None
    """None takes each case at its own last event, as in a log without times."""
    end_rule: EndRule

    @classmethod
    def of(cls, events: pl.DataFrame, end_activities: list[str] | None = None) -> Self:
        """An export as of its latest event, with an end rule that is learned from it alone."""
        latest: Any = events[TIME].max()
        return cls(events, latest, fit_end_rule(events, end_activities))

    @cached_property
    def running(self) -> pl.Series:
        """The ids of the cases that have not finished."""
        return running_cases(self.events, self.end_rule, self.as_of)


def require_activities(events: pl.DataFrame, **settings: list[str] | None) -> None:
    """Check settings against a whole export. A past snapshot may well lack their activities."""
    known = events[ACTIVITY].unique().sort().to_list()
    for setting, names in settings.items():
        if unknown := [name for name in names or [] if name not in known]:
            raise CasecastError(
                f"The setting `{setting}` names {quoted(unknown)}, which the log does not have. "
                f"Its activities are {quoted(known)}."
            )
