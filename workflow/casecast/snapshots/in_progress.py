"""Steps that have started and not completed.

A log shows one by an event such as `start` in its lifecycle column, or by a row with a start and
no end. Either way its case is running.
"""

from datetime import datetime

import numpy as np
import polars as pl
from jaxtyping import Float

from casecast.logs.columns import lifecycle_column
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.snapshots.prefixes import seconds, without_end

_UNDER_WAY = r"(?i)^(start|suspend|resume)(ed|d)?$"
_OFTEN = (3, 0.25)
"""An activity is open-ended if this many of its steps, and this share, are long overdue."""
_SHARES = (np.arange(20) + 0.5) / 20

StepDurations = dict[str, list[float]]
"""For each activity, evenly spaced quantiles of the seconds from its start to its end."""


def in_progress(events: pl.DataFrame, open_ended: list[str]) -> pl.Series:
    """Which events leave their step unfinished."""
    started = without_end(events)
    if lifecycle := lifecycle_column(events.columns):
        started |= events[lifecycle].cast(pl.String).str.contains(_UNDER_WAY).fill_null(False)
    return started & ~events[ACTIVITY].is_in(open_ended)


def find_open_ended(events: pl.DataFrame) -> list[str]:
    """In a history of statuses, each row ends when the next begins, so the last one never does."""
    started = in_progress(events, [])
    if not started.any():
        return []
    time = pl.col(TIME).to_physical()
    is_last = pl.col(CASE).ne_missing(pl.col(CASE).shift(-1))
    longest = (-time.diff(-1)).filter(~is_last).quantile(0.95)
    overdue = started & is_last & (time.max() - time > longest).fill_null(True)
    counts = (
        events.select(ACTIVITY, overdue=overdue).group_by(ACTIVITY).agg(pl.sum("overdue"), pl.len())
    )
    often = pl.col("overdue") >= pl.max_horizontal(_OFTEN[0], _OFTEN[1] * pl.col("len"))
    return counts.filter(often)[ACTIVITY].sort().to_list()


def fit_step_durations(events: pl.DataFrame, start: str | None) -> StepDurations:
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
