"""The moment as of which a forecast holds, and the zone in which its times are shown."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.features.event_features import seconds
from casecast.logs.event_log import EventLog
from casecast.logs.schema import OFFSET, TIME

LAST_EVENT = "last-event"


def standing_at(
    log: EventLog, as_of: datetime | str | None
) -> tuple[pl.DataFrame, datetime | None, str]:
    """The events up to `as_of`, that moment in UTC, and the log's zone at that moment.

    Where there is no moment, each case is taken at its own last event.
    """
    events, latest = log.events, log.events[TIME].max()
    if not isinstance(latest, datetime):
        return events, None, "UTC"
    moment = latest if as_of in (None, LAST_EVENT) else _parse(as_of)
    zone = log.layout.timezone or _zone_near(events, moment)
    moment = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).astimezone(UTC)
    if moment < latest:
        events = events.filter((events[TIME] <= moment).fill_null(True))
        if events.is_empty():
            raise CasecastError(f"No case of the log had started by {as_of}.")
    return events, None if as_of == LAST_EVENT else moment, zone


def _parse(as_of: object) -> datetime:
    try:
        return as_of if isinstance(as_of, datetime) else datetime.fromisoformat(str(as_of).strip())
    except ValueError:
        raise CasecastError(
            f"`as_of` (--as-of) is {as_of!r}. Write it like 2024-03-31, '2024-03-31 17:00' "
            f"or 2024-03-31T17:00+02:00, or as {LAST_EVENT}."
        ) from None


def _zone_near(events: pl.DataFrame, moment: datetime) -> str:
    """A zone with the offset of the event that is nearest in time."""
    about = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    nearest = int(np.nanargmin(np.abs(seconds(events[TIME]) - about)))
    hours, odd = divmod(events[OFFSET][nearest], 3600)
    if odd or not -12 <= hours <= 14:
        return _zone_with(
            events[OFFSET][nearest], events[TIME][nearest].replace(minute=0, second=0)
        )
    # The names of fixed zones have the opposite sign.
    return f"Etc/GMT{-hours:+d}" if hours else "UTC"


@cache
def _zone_with(offset: int, moment: datetime) -> str:
    """polars has no fixed zones between whole hours."""
    wanted = timedelta(seconds=offset)
    places = (name for name in sorted(available_timezones()) if "/" in name)
    return next((n for n in places if moment.astimezone(ZoneInfo(n)).utcoffset() == wanted), "UTC")
