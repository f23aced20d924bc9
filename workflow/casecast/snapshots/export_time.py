"""When a log was exported: its latest time, apart from a few planned or mistyped ones.

That time decides how long each case has been idle, so one row a week ahead would end them all.
Such rows show by how long they take to come: far longer than as many events do over a weekend, or
in any other usual lull of the log.
"""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.messages import counted, quoted
from casecast.snapshots.prefixes import DAY, LOCAL_TIME

_FEW = 50
"""This many of the latest events may be strays, or 0.1% of a large log, but never over a tenth."""
_LONGEST_SERIES = 20
"""More than this are strays only after one long silence. Otherwise the log has just slowed down."""
_FEWEST_CASES = 8
"""A silence says nothing unless this many cases moved in as long a time before it."""
_FAR, _FEWEST_IF_FAR = 180 * DAY * 10**6, 3
"""Fewer will do for a silence of this long that dwarfs the log, as after a mistyped year."""
_AHEAD_OF_UTC, _MOSTLY = timedelta(hours=14), 0.75
_ABRUPT = 4
"""Unless one silence sets strays apart, this many times as many cases moved before them."""
_UNUSUAL = 2
"""Strays take this many times as long as the usual lull."""
_FORTNIGHT = 14 * DAY * 10**6
_STRETCHES, _FEWEST_IN_A_STRETCH = 5, 50


def export_time(events: pl.DataFrame) -> datetime | None:
    """None in a log without times."""
    timed = events.select(CASE, TIME).drop_nulls(TIME)
    if timed.is_empty():
        return None
    unsorted = timed[TIME].dt.epoch("us")
    times = np.sort(unsorted.to_numpy())
    # An export knows nothing of what is still to come, unless it is a simulation of the future.
    past = times[times <= (datetime.now(UTC) + _AHEAD_OF_UTC).timestamp() * 10**6]
    if len(past) >= _MOSTLY * len(times):
        times = past
    body = len(times) - min(len(times) // 10 or len(times) > 4, max(_FEW, len(times) // 1000))
    # From the last one back, so that a stray changes nothing about those before it.
    end, rest = times[-1], times
    while count := _count_strays(rest, body):
        rest = rest[:-count]
        last, resumed = rest[-1], times[len(rest)]
        before = timed[CASE].filter(unsorted.is_between(last - (end - last), last)).n_unique()
        after = timed[CASE].filter(unsorted.is_between(resumed, end)).n_unique()
        # A log of the cases that began before some day dies away by degrees, and is no less real.
        abrupt = resumed - last >= (end - last) / 2 or before >= _ABRUPT * after
        far = end - last > max(_FAR, _ABRUPT * (last - times[0]))
        if abrupt and before >= (_FEWEST_IF_FAR if far else _FEWEST_CASES):
            end = last
    return pl.Series([end]).cast(timed[TIME].dtype)[0]


def _count_strays(times: np.ndarray, body: int) -> int:
    """The fewest of the times after `body` that took unusually long to come, or 0."""
    pauses = np.diff(times[body - 1 :])[::-1]
    taken, count = np.cumsum(pauses), 1
    while count <= len(pauses):
        limit = _UNUSUAL * _usual_lull(times[:body], count)
        if taken[count - 1] > limit:
            break
        count = int(np.searchsorted(taken, limit, side="right")) + 1
    else:
        return 0
    if pauses[count - 1] > limit:
        return count
    # Where no one pause is unusual, as with a row for each coming day, take the whole series.
    least = taken[count - 1] / count / 2
    while count < len(pauses) and pauses[count] >= least:
        count += 1
    return count if count <= _LONGEST_SERIES else 0


def _usual_lull(times: np.ndarray, count: int) -> float:
    """The longest that `count` events took in a typical fortnight of late. One may be a holiday."""
    recent = np.searchsorted(times, times[-1] - _STRETCHES * _FORTNIGHT)
    first = min(recent, len(times) - _STRETCHES * _FEWEST_IN_A_STRETCH, len(times) - 4 * count)
    # The earlier half may hold strays of its own.
    times = times[max(first, len(times) // 2) :]
    taken = times[count:] - times[:-count]
    stretches = min((times[-1] - times[0]) / _FORTNIGHT, len(taken) / _FEWEST_IN_A_STRETCH)
    edges = np.linspace(times[count], times[-1], np.clip(round(stretches), 1, _STRETCHES) + 1)
    parts = np.split(taken, np.searchsorted(times[count:], edges[1:-1]))
    return float(np.median([part.max() for part in parts if len(part)]))


def note_strays(events: pl.DataFrame, as_of: datetime | None) -> list[str]:
    """Name the events after the export's time."""
    later = events.filter(pl.col(TIME) > as_of).sort(TIME) if as_of else events[:0]
    if later.is_empty():
        return []
    local = LOCAL_TIME.dt.strftime("%Y-%m-%d %H:%M")
    named = "; ".join(
        f"{quoted([activity])} of case {quoted([case])} at {time}"
        for case, activity, time in later.tail(3).select(CASE, ACTIVITY, local).rows()
    )
    return [
        f"Left out {counted(later.height, 'event')} after the rest of the log falls silent, as "
        f"planned or mistyped{', such as' if later.height > 3 else ':'} {named}."
    ]
