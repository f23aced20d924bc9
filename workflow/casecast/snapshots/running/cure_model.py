"""Inferring which cases have ended, from what became of others with the same last activities.

After given last activities a case either goes on, after a wait, or never does: a cure model. A
case's last event is a wait that the export cut short, so the Kaplan-Meier curve of the waits levels
off at the share of cases that end there. A case is running for as long as going on is the likelier
of the two.
"""

import numpy as np
import polars as pl
from jaxtyping import Float
from pydantic import BaseModel, ConfigDict

from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.snapshots.prefixes import IS_LAST, last_rows

_LONGEST_ENDING = 3
_ENOUGH_EVENTS = (3, 30)
"""The occurrences that an ending needs to overrule a shorter one, in a tiny log and in others."""
_RARE = 0.1
"""Where fewer reopened cases stop short of another end, a slow one is still running."""
_LONG_WAIT, _OVERDUE = 0.99, 2
"""A case is overdue after twice the wait that this share of steps stays within."""
_FEWEST_ABANDONED = 10
TAIL_DAMPING = 0.05
"""Keeps one case that is reopened after the longest wait from taking the whole curve to zero."""


class Ending(BaseModel):
    model_config = ConfigDict(frozen=True)

    activities: tuple[str, ...]
    """The last activities of a case."""
    idle_limit: float | None
    """The case is running until it has been idle for this many seconds; None is for ever."""


def fit_endings(events: pl.DataFrame, running: pl.Series | None) -> list[Ending]:
    """Where the `running` cases are known, the others' last waits are endless."""
    return _fit(_waits(events, running))


def fit_abandonments(
    events: pl.DataFrame, ends: pl.Series, running: pl.Series | None
) -> list[Ending]:
    """The same for the steps before an end, at the activities where cases are plainly left.

    The user has said that such cases are open, so a few slow ones prove nothing. It takes many
    overdue cases, and more than twice as many as ever came back after so long.
    """
    before_end = ~events.select(CASE, end=ends).select(pl.col("end").cum_max().over(CASE))["end"]
    waits = _waits(events, running).filter(before_end)
    wait, censored = pl.col("wait"), pl.col("censored")
    # Steps that follow at once say nothing of how long a wait may be.
    waited = ~censored & (wait > 0)
    long_wait = wait.filter(waited).quantile(_LONG_WAIT, "higher")
    enough = waited.sum().over("back0") >= _FEWEST_ABANDONED
    usual = pl.when(enough).then(long_wait.over("back0")).otherwise(long_wait)
    waits = waits.with_columns(overdue=(wait > _OVERDUE * usual) & events[TIME].is_not_null().any())
    left, came_back = (
        (pl.col("overdue") & side).sum().over("back0") for side in (censored, ~censored)
    )
    return _fit(waits.filter(left >= _FEWEST_ABANDONED, left > 2 * came_back))


def _waits(events: pl.DataFrame, running: pl.Series | None) -> pl.DataFrame:
    until = pl.when(IS_LAST).then(pl.col(TIME).max()).otherwise(pl.col(TIME).shift(-1))
    # Without times, every wait that ended was short and every other is endless.
    untimed = pl.when(IS_LAST).then(np.inf).otherwise(0.0)
    seconds = ((until - pl.col(TIME)).dt.total_microseconds() / 10**6).fill_null(untimed)
    if running is not None:
        ended = IS_LAST & ~pl.col(CASE).is_in(running.implode())
        seconds = pl.when(ended).then(np.inf).otherwise(seconds)
    return events.select(*_recent_activities(), censored=IS_LAST, wait=seconds)


def fit_reopenings(events: pl.DataFrame, ends: pl.Series) -> list[Ending]:
    """The same for the steps after an end, where going on means reaching another end.

    Those that only trail an end, as a survey does, get an idle limit of 0.
    """
    steps = events.select(
        CASE, *_recent_activities(), end=ends, time=pl.col(TIME).dt.epoch("us") / 1e6
    )
    time, censored = pl.col("time"), pl.col("censored")
    next_end = pl.when("end").then(time.fill_null(0)).backward_fill().over(CASE)
    steps = steps.with_columns(next_end=next_end, after_end=pl.col("end").cum_max().over(CASE))
    steps = steps.with_columns(censored=pl.col("next_end").is_null()).remove("end")
    wait = (pl.col("next_end").fill_null(time.max()) - time).fill_null(~censored * 1.0)
    usual = pl.col("wait").filter(~censored).median().over("back0").fill_null(0)
    # A step that was taken only lately, and usually leads to an end, has not had the time to.
    steps = steps.with_columns(wait=wait).with_columns(usual=usual)
    had_time = (
        (~censored | (pl.col("wait") >= pl.col("usual")) | time.is_null()).any().over("back0")
    )
    return _fit(steps.filter("after_end").filter(had_time), _RARE)


def _fit(waits: pl.DataFrame, rare: float = 0) -> list[Ending]:
    waits = waits.sort("wait", "censored")
    enough = np.clip(int(waits["censored"].sum()) // 2, *_ENOUGH_EVENTS)
    idle_limits: dict[tuple[str, ...], float | None] = {}
    for length in range(1, _LONGEST_ENDING + 1):
        keys = [f"back{back}" for back in reversed(range(length))]
        groups = waits.drop_nulls(keys).group_by(keys).agg("wait", "censored").sort(keys)
        groups = groups.filter(pl.col("wait").list.len() >= (enough if length > 1 else 1))
        for last, wait, cut in zip(
            groups[keys].rows(), groups["wait"], groups["censored"], strict=True
        ):
            idle_limit = _idle_limit(wait.to_numpy(), cut.to_numpy(), rare)
            if length == 1 or idle_limit != _idle_limit_after(last, idle_limits):
                idle_limits[last] = idle_limit
    return [Ending(activities=last, idle_limit=limit) for last, limit in idle_limits.items()]


def idle_limits_of(events: pl.DataFrame, endings: list[Ending]) -> Float[np.ndarray, " cases"]:
    """For how many seconds after its last event each case is more likely running than not."""
    idle_limits = {ending.activities: ending.idle_limit for ending in endings}
    recent = events.select(_recent_activities())[last_rows(events)]
    _, firsts, kinds = np.unique(recent.hash_rows(), return_index=True, return_inverse=True)
    limits = (_idle_limit_after(last, idle_limits) for last in recent[firsts].rows())
    return np.array([np.inf if limit is None else limit for limit in limits], float)[kinds]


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


def _idle_limit(waits: np.ndarray, censored: np.ndarray, rare: float) -> float | None:
    """The idle time at which ending becomes likelier than going on, from waits in rising order.

    There is none if the share of cases that end is below `rare`.
    """
    at_risk = np.arange(len(waits), 0, -1) + TAIL_DAMPING * censored.sum()
    waiting = np.cumprod(1 - ~censored / at_risk)
    ends = waiting[-1]
    if ends >= 0.5:
        return 0.0
    if ends < rare:
        return None
    idle_limit = float(waits[np.argmax(waiting <= 2 * ends)])
    return idle_limit if (waits[censored] >= idle_limit).any() else None
