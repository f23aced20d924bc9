"""Telling the cases that are still running from those that have finished.

Without `end_activities` this is a cure model. After given last activities a case either goes on,
after a wait, or never does. A case's last event is a wait that the export cut short, so the
Kaplan-Meier curve of the waits levels off at the share of cases that end there. A case is running
for as long as going on is the likelier of the two.
"""

from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.snapshots.prefixes import last_rows

_LONGEST_ENDING = 3
_ENOUGH_EVENTS = (3, 30)
"""The occurrences that an ending needs to overrule a shorter one, in a tiny log and in others."""
TAIL_DAMPING = 0.05
"""Keeps one case that is reopened after the longest wait from taking the whole curve to zero."""


class Ending(BaseModel):
    model_config = ConfigDict(frozen=True)

    activities: tuple[str, ...]
    """The last activities of a case."""
    idle_limit: float | None
    """The case is running until it has been idle for this many seconds; None is for ever."""


class EndRule(BaseModel):
    model_config = ConfigDict(frozen=True)

    end_activities: list[str] | None = None
    endings: list[Ending] = []

    @cached_property
    def _idle_limits(self) -> dict[tuple[str, ...], float | None]:
        return {ending.activities: ending.idle_limit for ending in self.endings}

    def is_running(self, last: tuple[str, ...], idle: float) -> bool:
        """Judge a case by its last activities and its idle seconds, which are NaN without times."""
        idle_limit = _idle_limit_after(last, self._idle_limits)
        return idle_limit is None or (idle_limit > 0 and idle < idle_limit)


def fit_end_rule(events: pl.DataFrame, end_activities: list[str] | None) -> EndRule:
    if end_activities:
        return EndRule(end_activities=end_activities)

    is_last = pl.col(CASE).ne_missing(pl.col(CASE).shift(-1))
    until = pl.when(is_last).then(pl.col(TIME).max()).otherwise(pl.col(TIME).shift(-1))
    # Without times, every wait that ended was short and every other is endless.
    untimed = pl.when(is_last).then(np.inf).otherwise(0.0)
    seconds = ((until - pl.col(TIME)).dt.total_microseconds() / 10**6).fill_null(untimed)
    waits = events.select(*_recent_activities(), is_last=is_last, wait=seconds)
    waits = waits.sort("wait", "is_last")

    enough = np.clip(int(waits["is_last"].sum()) // 2, *_ENOUGH_EVENTS)
    idle_limits: dict[tuple[str, ...], float | None] = {}
    for length in range(1, _LONGEST_ENDING + 1):
        keys = [f"back{back}" for back in reversed(range(length))]
        groups = waits.drop_nulls(keys).group_by(keys).agg("wait", "is_last").sort(keys)
        groups = groups.filter(pl.col("wait").list.len() >= (enough if length > 1 else 1))
        for last, wait, cut in zip(
            groups[keys].rows(), groups["wait"], groups["is_last"], strict=True
        ):
            idle_limit = _idle_limit(wait.to_numpy(), cut.to_numpy())
            if length == 1 or idle_limit != _idle_limit_after(last, idle_limits):
                idle_limits[last] = idle_limit
    return EndRule(endings=[Ending(activities=k, idle_limit=v) for k, v in idle_limits.items()])


def running_cases(events: pl.DataFrame, rule: EndRule, as_of: datetime | None) -> pl.Series:
    """The ids of the cases that are running at `as_of` or, without it, at their own last event."""
    if rule.end_activities:
        ended = events[CASE].filter(events[ACTIVITY].is_in(rule.end_activities))
        cases = events[CASE].unique(maintain_order=True)
        return cases.filter(~cases.is_in(ended.implode()))

    cases, times = events[CASE], events[TIME].dt.epoch("us")
    lasts = last_rows(events)
    recent = np.maximum(lasts[:, None] + np.arange(1 - _LONGEST_ENDING, 1), 0)
    endings = events[ACTIVITY][recent.ravel()].to_numpy().reshape(recent.shape).tolist()
    sizes, latest = np.diff(lasts, prepend=-1).tolist(), times.to_numpy()[lasts]
    idle = ((round(as_of.timestamp() * 10**6) if as_of else latest) - latest) / 10**6
    running = [
        rule.is_running(tuple(ending[-size:]), seconds)
        for ending, size, seconds in zip(endings, sizes, idle.tolist(), strict=True)
    ]
    return cases[lasts[np.array(running, bool)]]


def _recent_activities() -> list[pl.Expr]:
    """An event's activity and those before it in its case, oldest first."""
    return [
        pl.when(pl.col(CASE) == pl.col(CASE).shift(back))
        .then(pl.col(ACTIVITY).shift(back))
        .alias(f"back{back}")
        for back in reversed(range(_LONGEST_ENDING))
    ]


def _idle_limit_after(
    last: tuple[str, ...], idle_limits: dict[tuple[str, ...], float | None]
) -> float | None:
    """That of the longest known ending. No case has been seen to end with a new activity."""
    endings = (last[start:] for start in range(len(last)))
    return next((idle_limits[ending] for ending in endings if ending in idle_limits), None)


def _idle_limit(waits: np.ndarray, censored: np.ndarray) -> float | None:
    """The idle time at which ending becomes likelier than going on, from waits in rising order."""
    at_risk = np.arange(len(waits), 0, -1) + TAIL_DAMPING * censored.sum()
    waiting = np.cumprod(1 - ~censored / at_risk)
    ends = waiting[-1]
    if ends >= 0.5:
        return 0.0
    idle_limit = float(waits[np.argmax(waiting <= 2 * ends)])
    return idle_limit if (waits[censored] >= idle_limit).any() else None
