"""The time as of which a forecast holds, and the zone in which its times are shown."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.logs.event_log import EventLog
from casecast.logs.schema import OFFSET, TIME
from casecast.snapshots.export_time import export_time
from casecast.snapshots.prefixes import seconds

LAST_EVENT, NOW = "last-event", "now"


def find_as_of(log: EventLog, given: datetime | str | None) -> tuple[datetime | None, str]:
    """The as-of time in UTC, by default that of the export, and the log's zone at that time.

    It is None where each case is taken at its own last event.
    """
    as_of = None if given in (None, LAST_EVENT, NOW) else _parse(given)
    if not log.events[TIME].count():
        return None, log.layout.timezone or "UTC"
    as_of = as_of or export_time(log.events)
    assert as_of
    if given == NOW:
        # Times without an offset are read as UTC, so east of it the log is ahead of the clock.
        as_of = max(as_of, datetime.now(UTC).replace(microsecond=0))
    zone = log.layout.timezone or _zone_near(log.events, as_of)
    as_of = as_of.replace(tzinfo=as_of.tzinfo or ZoneInfo(zone)).astimezone(UTC)
    if as_of < log.events[TIME].min():  # type: ignore[operator]
        raise CasecastError(f"No case of the log had started by {given}.")
    return None if given == LAST_EVENT else as_of, zone


def _parse(as_of: object) -> datetime:
    try:
        return datetime.fromisoformat(str(as_of).strip())
    except ValueError:
        raise CasecastError(
            f"`as_of` (--as-of) is {as_of!r}. Write it like 2024-03-31, '2024-03-31 17:00' "
            f"or 2024-03-31T17:00+02:00. `predict` also takes {NOW} and {LAST_EVENT}."
        ) from None


def _zone_near(events: pl.DataFrame, when: datetime) -> str:
    """A zone with the offset of the event that is nearest in time."""
    about = when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    nearest = int(np.nanargmin(np.abs(seconds(events[TIME]) - about)))
    hours, odd = divmod(events[OFFSET][nearest], 3600)
    if odd or not -12 <= hours <= 14:
        return _zone_with(
            events[OFFSET][nearest], events[TIME][nearest].replace(minute=0, second=0)
        )
    # The names of fixed zones have the opposite sign.
    return f"Etc/GMT{-hours:+d}" if hours else "UTC"


@cache
def _zone_with(offset: int, when: datetime) -> str:
    """polars has no fixed zones between whole hours."""
    wanted = timedelta(seconds=offset)
    places = (name for name in sorted(available_timezones()) if "/" in name)
    return next((n for n in places if when.astimezone(ZoneInfo(n)).utcoffset() == wanted), "UTC")
