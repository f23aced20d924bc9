"""Telling the cases that are still running from those that have finished."""

from datetime import datetime

import numpy as np
import polars as pl
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict

from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.snapshots.cure_model import Ending, fit_endings, idle_limits_of
from casecast.snapshots.in_progress import find_open_ended, in_progress
from casecast.snapshots.prefixes import last_rows, prefix_lengths, seconds


class EndRule(BaseModel):
    model_config = ConfigDict(frozen=True)

    end_activities: list[str] | None = None
    trailing: list[str] = []
    """The activities that follow an end and reopen nothing, such as a survey."""
    endings: list[Ending] = []
    """What was inferred, without `end_activities`."""
    open_ended: list[str] = []
    """The activities that are left without an end for good, such as the status "Closed"."""


def fit_end_rule(
    events: pl.DataFrame, end_activities: list[str] | None, running: pl.Series | None = None
) -> EndRule:
    """`running` has the ids of the running cases, where a setting gives them."""
    open_ended = find_open_ended(events)
    if not end_activities:
        return EndRule(endings=fit_endings(events, running), open_ended=open_ended)
    ends = events[ACTIVITY].is_in(end_activities) & ~in_progress(events, open_ended)
    trailing = _find_trailing(events, ends.to_numpy())
    return EndRule(end_activities=end_activities, trailing=trailing, open_ended=open_ended)


def running_cases(events: pl.DataFrame, rule: EndRule, as_of: datetime | None) -> pl.Series:
    """The ids of the cases that are running at `as_of` or, without it, at their own last event."""
    lasts, limits = last_rows(events), idle_limits(events, rule)
    # Without times, the idle time is NaN, and only a case that has no limit is running.
    latest = seconds(events[TIME][lasts])
    idle = (as_of.timestamp() if as_of else latest) - latest
    return events[CASE][lasts[(limits == np.inf) | ((limits > 0) & (idle < limits))]]


def idle_limits(events: pl.DataFrame, rule: EndRule) -> Float[np.ndarray, " cases"]:
    """For how many seconds after its last event the rule takes each case as running."""
    lasts, started = last_rows(events), in_progress(events, rule.open_ended).to_numpy()
    if not rule.end_activities:
        return np.where(started[lasts], np.inf, idle_limits_of(events, rule.endings))
    is_end = events[ACTIVITY].is_in(rule.end_activities).to_numpy()
    reopens = ~is_end & ~events[ACTIVITY].is_in(rule.trailing).to_numpy()
    ended, reopened = (_latest(events, rows)[lasts] for rows in (is_end & ~started, reopens))
    return np.where((ended < 0) | (reopened > ended) | started[lasts], np.inf, 0)


def _latest(events: pl.DataFrame, chosen: np.ndarray) -> np.ndarray:
    """For each event, the row of the latest `chosen` one in its case so far; -1 for none."""
    rows = np.arange(events.height)
    latest = np.maximum.accumulate(np.where(chosen, rows, -1))
    return np.where(latest > rows - prefix_lengths(events), latest, -1)


def _find_trailing(events: pl.DataFrame, ends: np.ndarray) -> list[str]:
    """The activities after an end from which most cases do not go on to another end.

    A case that was reopened only yesterday has not had the time to, and so says nothing.
    """
    time = np.nan_to_num(seconds(events[TIME]))
    steps = pl.DataFrame({CASE: events[CASE], ACTIVITY: events[ACTIVITY], TIME: time, "end": ends})
    next_end = pl.when("end").then(TIME).backward_fill().over(CASE)
    steps = steps.with_columns(after_end=_latest(events, ends) >= 0, to_end=next_end - pl.col(TIME))
    usual = pl.col("to_end").median().over(ACTIVITY).fill_null(0)
    went_on, had_time = pl.col("to_end").is_not_null(), time.max() - pl.col(TIME) >= usual
    shares = (
        steps.filter(~pl.col("end"))
        .filter("after_end", went_on | had_time)
        .group_by(ACTIVITY)
        .agg(went_on.mean())
    )
    return shares.filter(pl.col("to_end") < 0.5)[ACTIVITY].sort().to_list()
