"""The zone and the offsets of a log's times."""

from datetime import timedelta

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import setting
from casecast.logs.schema import OFFSET, TIME
from casecast.logs.table import Table
from casecast.logs.times.spellings import Clock
from casecast.logs.values import as_text
from casecast.messages import counted, quoted

_DAY = timedelta(days=1)


def checked_zone(timezone: str | None) -> str | None:
    try:
        if timezone:
            pl.Series(dtype=pl.Datetime).dt.replace_time_zone(timezone)
    except pl.exceptions.PolarsError:
        raise CasecastError(
            f"The {setting('timezone')} {quoted([timezone])} is unknown. "
            "Give a name such as Europe/Amsterdam, America/New_York or UTC."
        ) from None
    return timezone


def check_bare_times(
    table: Table, values: pl.Series, clock: Clock, instants: pl.Series, timezone: str | None
) -> list[str]:
    """Refuse the times without an offset that cannot be placed, and say how the rest were."""
    bare = clock.offset.is_null() & clock.local.is_not_null()
    if not bare.any():
        return []
    if not timezone:
        if bare.sum() < clock.local.count():
            raise CasecastError(
                f"The time {quoted(values.filter(bare)[:1])} at {table.place(bare)} has no offset, "
                f"though others do. Give its zone with {setting('timezone')}."
            )
        return [
            "The times have no offset and were read as UTC, so their hours stay as written. "
            f"Give their zone with {setting('timezone')}."
        ]
    if (skipped := bare & instants.is_null()).any():
        raise CasecastError(
            f"The time {quoted(values.filter(skipped)[:1])} at {table.place(skipped)} does not "
            f"exist in {timezone}, where clocks went forward then. Check {setting('timezone')}."
        )
    notes = [f"Read times without an offset as {timezone}."]
    later = clock.local.dt.replace_time_zone(timezone, ambiguous="latest", non_existent="null")
    if twice := int((bare & (later.to_physical() != instants.to_physical())).sum()):
        notes.append(f"Took {counted(twice, 'time')} in a repeated autumn hour as the first.")
    return notes


def written_offsets(frame: pl.DataFrame, columns: list[str], clock: Clock) -> pl.Series:
    """Those of the times, unless this is an event table, whose own column holds them."""
    offsets = clock.offset.fill_null(0)
    if OFFSET not in frame or columns != [TIME]:
        return offsets
    kept = as_text(frame[OFFSET]).cast(pl.Int32, strict=False)
    return kept.zip_with((kept.abs() < _DAY.total_seconds()).fill_null(False), offsets)
