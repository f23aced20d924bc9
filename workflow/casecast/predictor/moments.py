"""The moment as of which a forecast holds, and the zone in which its times are shown."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.schema import OFFSET, TIME

LAST_EVENT = "last-event"


def zone_of(events: pl.DataFrame, named: str | None) -> str:
    """The log's zone: the one that the user named, or one with the offset of its latest event."""
    latest = events[TIME].arg_max()
    if named or latest is None:
        return named or "UTC"
    hours, odd = divmod(events[OFFSET][latest], 3600)
    if not odd and -12 <= hours <= 14:
        # The names of fixed zones have the opposite sign.
        return f"Etc/GMT{-hours:+d}" if hours else "UTC"
    return _zone_with(events[OFFSET][latest], events[TIME][latest].replace(minute=0, second=0))


@cache
def _zone_with(offset: int, moment: datetime) -> str:
    """polars has no fixed zones between whole hours."""
    wanted = timedelta(seconds=offset)
    places = (name for name in sorted(available_timezones()) if "/" in name)
    return next((n for n in places if moment.astimezone(ZoneInfo(n)).utcoffset() == wanted), "UTC")


def resolve(as_of: datetime | str | None, events: pl.DataFrame, zone: str) -> datetime | None:
    """The moment in UTC. None takes each case at its own last event."""
    latest = events[TIME].max()
    if as_of == LAST_EVENT or (as_of is None and latest is None):
        return None
    if not isinstance(latest, datetime):
        raise CasecastError(f"The log has no times, so it cannot be taken as of {as_of}.")
    if isinstance(as_of, str):
        try:
            as_of = datetime.fromisoformat(as_of.strip())
        except ValueError:
            raise CasecastError(
                f"`as_of` (--as-of) is {as_of!r}. Write it like 2024-03-31, '2024-03-31 17:00' "
                f"or 2024-03-31T17:00+02:00, or as {LAST_EVENT}."
            ) from None
    moment = as_of or latest
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).astimezone(UTC)
