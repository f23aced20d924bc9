"""The running cases as the setting `running` gives them."""

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import matching, no_such_column, setting, usually_named
from casecast.logs.schema import ACTIVITY, CASE, STANDARD
from casecast.logs.values import as_text, respelled
from casecast.messages import quoted
from casecast.settings import Completion, Running, Status
from casecast.snapshots.prefixes import Rows, last_rows, prefix_lengths

_CARRIED = pl.col("status").forward_fill().over(CASE)


def stated_running(events: pl.DataFrame, running: Running) -> pl.Series | None:
    """The ids of the running cases, or None without the setting."""
    if running is None:
        return None
    lasts = last_rows(events)
    if isinstance(running, str):
        return events[CASE][lasts if running == "all" else lasts[:0]]
    return events[CASE][lasts].filter(_says_running(events, running)[lasts])


def for_the_past(events: pl.DataFrame, running: Running) -> Running:
    """What is left of the setting for an earlier snapshot of this export.

    A status that is stamped on all of a case's rows is today's. It says nothing of an earlier day,
    and neither do `all` and `none`. One that each row had at its time does.
    """
    if isinstance(running, dict):
        says, lasts = _says_running(events, running).to_numpy(), last_rows(events)
        sizes = prefix_lengths(events)[lasts]
        at_start = says[(lasts + 1 - sizes)[~says[lasts] & (sizes > 1)]]
        if 2 * at_start.sum() >= len(at_start):
            return running
    return None


def earlier_settings[C: Completion](settings: C, events: pl.DataFrame) -> C:
    """The settings for an earlier snapshot of the export that has these events."""
    return settings.model_copy(update={"running": for_the_past(events, settings.running)})


def require_values(events: pl.DataFrame, status: Status) -> None:
    """A mistyped value would end every case."""
    for name, wanted in status.items():
        values = _values(events, name, wanted).unique().sort()
        if not values.is_in(wanted).any():
            raise CasecastError(
                f"The setting {setting('running')} asks for {quoted(wanted)} in {quoted([name])}, "
                f"which holds {quoted(values, 10)}. If no case is running, set it to none."
            )


def status_values(events: pl.DataFrame, status: Status, rows: Rows | slice) -> dict[str, list[str]]:
    """The values on these rows, in each column where a value, and no blank, says "running"."""
    return {
        name: _values(events, name, wanted)[rows].unique().sort().to_list()
        for name, wanted in status.items()
        if "" not in wanted
    }


def _says_running(events: pl.DataFrame, status: Status) -> pl.Series:
    says = pl.repeat(True, events.height, eager=True)
    for name, wanted in status.items():
        says &= _values(events, name, wanted).is_in(wanted)
    return says


def _values(events: pl.DataFrame, name: str, wanted: list[str]) -> pl.Series:
    names = [ACTIVITY, *(other for other in events.columns if other not in STANDARD)]
    column = matching(name, names) or matching(f"case:{name}", names)
    if column is None and usually_named("activity", [name]):
        column = ACTIVITY
    if column is None:
        raise no_such_column(name, names, "running")
    values = as_text(events[column]).str.to_lowercase()
    values = respelled(values, pl.Series(wanted, dtype=pl.String))
    if "" not in wanted:
        # A status may be written only when it changes.
        values = events.select(CASE, status=values).select(_CARRIED).to_series()
    return values.fill_null("")
