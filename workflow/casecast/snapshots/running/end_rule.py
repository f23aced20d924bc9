"""The rule that a model keeps for which cases are running, where no status says so."""

from datetime import datetime

import numpy as np
import polars as pl
from jaxtyping import Bool, Float
from pydantic import BaseModel, ConfigDict

from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.snapshots.prefixes import last_rows, seconds
from casecast.snapshots.running.cure_model import (
    Ending,
    fit_abandonments,
    fit_endings,
    fit_reopenings,
    idle_limits_of,
)
from casecast.snapshots.running.in_progress import fit_step_limits, in_progress, planned


class EndRule(BaseModel):
    model_config = ConfigDict(frozen=True)

    end_activities: list[str] | None = None
    endings: list[Ending] = []
    """Which last activities leave a case running. With `end_activities`, those after an end."""
    abandonments: list[Ending] = []
    """With `end_activities`, the last activities at which cases are left before they reach one."""
    step_limits: dict[str, float] = {}
    """For how long a step of these activities may be in progress. Others may for ever."""


def fit_end_rule(
    events: pl.DataFrame, end_activities: list[str] | None, running: pl.Series | None = None
) -> EndRule:
    """`running` has the ids of the running cases, where a setting gives them."""
    rule = EndRule(end_activities=end_activities, step_limits=fit_step_limits(events))
    if end_activities:
        ends = _ends(events, rule)
        found = fit_reopenings(events, ends), fit_abandonments(events, ends, running)
        return rule.model_copy(update=dict(zip(("endings", "abandonments"), found, strict=True)))
    return rule.model_copy(update={"endings": fit_endings(events, running)})


def running_cases(events: pl.DataFrame, rule: EndRule, as_of: datetime | None) -> pl.Series:
    """The ids of the cases that are running at `as_of` or, without it, at their own last event."""
    lasts, limits = last_rows(events), idle_limits(events, rule)
    # Without times, the idle time is NaN, and only a case that has no limit is running.
    latest = seconds(events[TIME][lasts])
    idle = (as_of.timestamp() if as_of else latest) - latest
    return events[CASE][lasts[(limits == np.inf) | ((limits > 0) & (idle < limits))]]


def idle_limits(events: pl.DataFrame, rule: EndRule) -> Float[np.ndarray, " cases"]:
    """For how many seconds after its last event the rule takes each case as running."""
    lasts, limits = last_rows(events), idle_limits_of(events, rule.endings)
    if rule.end_activities:
        after_end = np.where(_ends(events, rule).to_numpy()[lasts], 0, limits)
        before_end = idle_limits_of(events, rule.abandonments)
        limits = np.where(_has_ended(events, rule), after_end, before_end)
    latest = events[lasts]
    started = in_progress(latest).arg_true()
    of_steps = [rule.step_limits.get(activity, np.inf) for activity in latest[ACTIVITY][started]]
    limits[started] = np.maximum(limits[started], of_steps)
    return limits


def in_doubt(events: pl.DataFrame, rule: EndRule) -> Bool[np.ndarray, " cases"]:
    """The cases that only their silence can end: at a step where others were seen to stop."""
    started = in_progress(events[last_rows(events)]).to_numpy()
    return (idle_limits(events, rule) < np.inf) & ~_has_ended(events, rule) & ~started


def _has_ended(events: pl.DataFrame, rule: EndRule) -> Bool[np.ndarray, " cases"]:
    return np.diff(_ends(events, rule).to_numpy().cumsum()[last_rows(events)], prepend=0) > 0


def _ends(events: pl.DataFrame, rule: EndRule) -> pl.Series:
    """The events that complete an end activity, or are all that the log may ever have of one."""
    activities = events[ACTIVITY]
    unfinished = (in_progress(events) | planned(events)) & ~activities.is_in([*rule.step_limits])
    return activities.is_in(rule.end_activities or []) & ~unfinished
