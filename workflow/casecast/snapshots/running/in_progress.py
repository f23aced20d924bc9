"""Steps that have started and not completed.

A log shows one by an event such as `start` in its lifecycle column, or by a row with a start and
no end. Either way its case is running.
"""

from datetime import datetime

import numpy as np
import polars as pl
from jaxtyping import Float

from casecast.logs.columns import lifecycle_column, matching
from casecast.logs.schema import ACTIVITY, TIME
from casecast.snapshots.prefixes import IS_LAST, seconds, without_end

_UNDER_WAY = r"(?i)^(start|suspend|resume)(ed|d)?$"
_PLANNED = r"(?i)^(schedule|assign|reassign)(ed|d)?$"
_FEWEST_OVERDUE, _OFTEN = 3, 0.25
_SHARES = (np.arange(20) + 0.5) / 20

StepDurations = dict[str, list[float]]
"""For each activity, evenly spaced quantiles of the seconds from its start to its end."""


def in_progress(events: pl.DataFrame) -> pl.Series:
    """Which events leave their step started and unfinished."""
    return without_end(events) | _transition_is(events, _UNDER_WAY)


def planned(events: pl.DataFrame) -> pl.Series:
    """Which events come before their step has even started."""
    return _transition_is(events, _PLANNED)


def _transition_is(events: pl.DataFrame, pattern: str) -> pl.Series:
    if lifecycle := lifecycle_column(events.columns):
        return events[lifecycle].cast(pl.String).str.contains(pattern).fill_null(False)
    return pl.repeat(False, events.height, eager=True)


def fit_step_limits(events: pl.DataFrame) -> dict[str, float]:
    """For the activities whose end is not always recorded, the seconds after which it is overdue.

    In a history of statuses each row ends when the next begins, so the last one never does. The
    limit of such a status is 0.
    """
    started = in_progress(events)
    if not started.any():
        return {}
    time = pl.col(TIME).dt.epoch("us") / 1e6
    long_wait = events.select((-time.diff(-1)).filter(~IS_LAST).quantile(0.99)).item() or 0
    overdue = started & IS_LAST & (time.max() - time > long_wait).fill_null(True)
    counts = (
        events.select(ACTIVITY, overdue=overdue).group_by(ACTIVITY).agg(pl.sum("overdue"), pl.len())
    )
    return {
        activity: 0 if overdue >= _OFTEN * steps else long_wait
        for activity, overdue, steps in counts.sort(ACTIVITY).rows()
        if overdue >= _FEWEST_OVERDUE
    }


def fit_step_durations(events: pl.DataFrame, starts: list[str] | None) -> StepDurations:
    start = matching(starts[0], events.columns) if starts and not starts[1:] else None
    if start is None or not events[start].dtype.is_temporal():
        return {}
    taken = pl.Series("taken", seconds(events[TIME]) - seconds(events[start]), nan_to_null=True)
    steps = events.select(ACTIVITY, taken).filter(~without_end(events), pl.col("taken") >= 0)
    groups = steps.group_by(ACTIVITY).agg("taken").sort(ACTIVITY)
    return {name: np.quantile(taken, _SHARES).tolist() for name, taken in groups.iter_rows()}


def time_to_complete(
    last_events: pl.DataFrame, as_of: datetime | None, durations: StepDurations, shares: np.ndarray
) -> Float[np.ndarray, "cases quantiles"]:
    """The seconds that these steps in progress still need, going by those that took as long."""
    started = seconds(last_events[TIME])
    elapsed = as_of.timestamp() - started if as_of else np.zeros(len(started))
    needed = np.zeros((len(started), len(shares)))
    for row, (activity, so_far) in enumerate(zip(last_events[ACTIVITY], elapsed, strict=True)):
        longer = [taken - so_far for taken in durations.get(activity, []) if taken > so_far]
        # Past the longest, half as long again on average, as in `SurvivalCurves`.
        needed[row] = np.quantile(longer, shares) if longer else -np.log1p(-shares) * so_far / 2
    return needed
