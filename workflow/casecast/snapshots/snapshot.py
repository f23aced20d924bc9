"""A log as it stood at one time. Fitting and forecasting see a snapshot and nothing else."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from casecast.logs.schema import CASE, TIME
from casecast.settings import Completion
from casecast.snapshots.export_time import export_time
from casecast.snapshots.prefixes import last_rows
from casecast.snapshots.running.end_rule import EndRule, fit_end_rule, running_cases
from casecast.snapshots.running.status import stated_running

QUICK_SHARE = 0.25
"""A case is old once it has outlasted this share of the finished ones."""
_INFERRED = Completion()


class Inferred(NamedTuple):
    running: Bool[np.ndarray, " cases"]
    chance_running: Float[np.ndarray, " cases"]
    """The chance that anything more happens."""


@dataclass(frozen=True)
class Snapshot:
    events: pl.DataFrame
    """None is later than `as_of`."""
    as_of: datetime | None
    """None takes each case at its own last event, as in a log without times."""
    end_rule: EndRule
    stated: pl.Series | None = None
    """The running cases, where the setting `running` gives them. It overrules `end_rule`."""
    inferred: Inferred | None = None
    """What a model makes of each case, from all that it knows. It refines `end_rule`."""

    @classmethod
    def of(cls, events: pl.DataFrame, completion: Completion = _INFERRED) -> Self:
        """An export as of its own time, with an end rule that is learned from it alone."""
        as_of = export_time(events)
        events = events.filter(until(events, as_of))
        stated = stated_running(events, completion.running)
        return cls(events, as_of, fit_end_rule(events, completion.end_activities, stated), stated)

    @cached_property
    def running(self) -> pl.Series:
        """The ids of the cases that have not finished."""
        if self.stated is not None:
            return self.stated
        if self.inferred:
            return self.events[CASE][last_rows(self.events)[self.inferred.running]]
        return running_cases(self.events, self.end_rule, self.as_of)

    @cached_property
    def is_running(self) -> Bool[np.ndarray, " cases"]:
        """For each case in turn."""
        cases = self.events[CASE][last_rows(self.events)]
        return cases.is_in(self.running.implode()).to_numpy()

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
        finished = ~self.is_running & ~np.isnan(last)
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


def until(events: pl.DataFrame, as_of: datetime | None) -> pl.Series:
    """Which events a snapshot as of that time has. It keeps the cases without times."""
    return (events[TIME] <= pl.Series([as_of], dtype=events[TIME].dtype)).fill_null(True)
