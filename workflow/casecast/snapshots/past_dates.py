"""The past dates at which a model is tried out."""

import math
from datetime import datetime

from casecast.logs.schema import TIME
from casecast.snapshots.snapshot import Snapshot

GROWTH = 1.25
"""The log has this many times as many events at each date as at the one before."""
LATEST = 0.87
"""At most this share of the events lies before a date, so that enough follow to judge it by."""
_NOTABLE = 0.1


def past_dates(snapshot: Snapshot, count: int) -> list[datetime]:
    """The last `count` dates at which the number of events reached a power of `GROWTH`.

    A log that is cut at one of them has the same earlier ones, so their fits can be shared.
    """
    times, entry = snapshot.events[TIME].drop_nulls().sort(), snapshot.entries.max()
    # Before a delayed entry the log shows only survivors, so only later events count.
    if entry and (times < entry).sum() > _NOTABLE * len(times):
        times = times.filter(times >= entry)
    if len(times) < 2:
        return []
    last = math.floor(math.log(LATEST * len(times), GROWTH))
    return sorted({times[int(GROWTH ** (last - back))] for back in range(count)} - {times[-1]})
