"""A log as it stood at one time. Fitting and forecasting see a snapshot and nothing else."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.messages import quoted
from casecast.snapshots.prefixes import last_rows
from casecast.snapshots.running import EndRule, fit_end_rule, running_cases

QUICK_SHARE = 0.25
"""A case is old once it has outlasted this share of the finished ones."""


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

    @cached_property
    def entries(self) -> pl.Series:
        """For each event, the time from which its case is observed; null for from its start.

        Some exports hold only the cases that were still open on a given day. Before that day they
        show survivors alone, and would teach that cases never end. So the cases that were already
        old on that day enter late (delayed entry). The day is found by a cumulative sum: it is when
        the cases that have ended lag furthest behind those that have grown old. In an ordinary
        export that is at the very start, and costs a few cases their first steps.
        """
        time, lasts = self.events[TIME].dt.epoch("us"), last_rows(self.events)
        sizes = np.diff(lasts, prepend=-1)
        start, last = time[lasts + 1 - sizes].to_numpy(), time[lasts].to_numpy()
        finished = ~self.events[CASE][lasts].is_in(self.running.implode()).to_numpy()
        finished &= ~np.isnan(last)
        entries = np.full(len(lasts), np.nan)
        if finished.any():
            age = np.quantile((last - start)[finished], QUICK_SHARE, method="nearest")
            ends = np.sort(last[finished])
            aged = np.sort(start[~finished | (last - start > age)] + age)
            aged = aged[aged <= np.nanmax(last)]
            # The quick cases alone would end at twice this pace, so a stray end changes little.
            pace = QUICK_SHARE / 2 * len(ends) / max(len(aged), 1)
            entry = ends[np.argmax(pace * np.searchsorted(aged, ends) - np.arange(len(ends)))]
            entries[entry - start > age] = entry
        times = pl.Series(entries, nan_to_null=True).cast(pl.Int64).cast(self.events[TIME].dtype)
        return times[np.arange(len(lasts)).repeat(sizes)]


def require_activities(events: pl.DataFrame, **settings: list[str] | None) -> None:
    """Check settings against a whole export. A past snapshot may well lack their activities."""
    known = events[ACTIVITY].unique().sort().to_list()
    for setting, names in settings.items():
        if unknown := [name for name in names or [] if name not in known]:
            raise CasecastError(
                f"The setting `{setting}` names {quoted(unknown)}, which the log does not have. "
                f"Its activities are {quoted(known)}."
            )
