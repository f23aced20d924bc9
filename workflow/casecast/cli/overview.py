"""What casecast inspect prints."""

from collections.abc import Sequence

import polars as pl
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from casecast.logs.event_log import EventLog
from casecast.logs.schema import ACTIVITY, CASE
from casecast.messages import counted, quoted, visible
from casecast.snapshots.export_time import note_strays
from casecast.snapshots.prefixes import LOCAL_TIME
from casecast.snapshots.snapshot import Snapshot

_SHOWN = 5


def show_overview(log: EventLog, attributes: pl.DataFrame, snapshot: Snapshot) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(_size(log.events))
    sections: dict[str, Sequence[RenderableType]] = {
        "Columns": [_columns(log)],
        "Notes": [visible(note) for note in log.notes + note_strays(log.events, snapshot.as_of)],
        "Attributes": _attributes(log, attributes),
        "Running cases": _running(snapshot),
    }
    for title, parts in sections.items():
        if parts:
            console.print(Text(f"\n{title}", "bold"))
        for part in parts:
            console.print(Padding.indent(part, 2))


def _size(events: pl.DataFrame) -> str:
    size = (
        f"{counted(events.height, 'event')} in {counted(events[CASE].n_unique(), 'case')}, "
        f"with {counted(events[ACTIVITY].n_unique(), 'activity', 'activities')}"
    )
    local = events.select(LOCAL_TIME).to_series().drop_nulls()
    if local.is_empty():
        return size
    first, last = local.sort()[[0, -1]].dt.strftime("%Y-%m-%d %H:%M")
    return f"{size}, from {first} to {last}"


def _columns(log: EventLog) -> Table:
    layout, first = log.layout, log.events.head(1)
    time = first.select(LOCAL_TIME.dt.strftime("%d %B %Y, %H:%M:%S")).item()
    table = _table("role", "column", "first value", "to change")
    table.add_row("case", _visible(" + ".join(layout.case)), _visible(first[CASE][0]), "--case")
    activity = _visible(" + ".join(layout.activity))
    table.add_row("activity", activity, _visible(first[ACTIVITY][0]), "--activity")
    columns = _visible(" + ".join(layout.time)) or "none"
    table.add_row("time", columns, time or "", "--time, --time-format, --timezone")
    return table


def _attributes(log: EventLog, attributes: pl.DataFrame) -> list[Table | str]:
    if attributes.is_empty():
        return ["The log has none."]
    table = _table("attribute", "type", "values", "used", "why")
    used_first = attributes.sort("selected", "usable", descending=True, maintain_order=True)
    for row in used_first.rows(named=True):
        partly = row["usable"] or row["case"]
        used = "yes" if row["selected"] else "partly" if partly else "no"
        name = row["attribute"]
        table.add_row(
            _visible(name), log.layout.kinds[name], f"{row['values']:,}", used, row["reason"]
        )
    return [table, "To change: --attributes, --exclude, --case-attributes."]


def _running(snapshot: Snapshot) -> list[str]:
    events, rule = snapshot.events, snapshot.end_rule
    lasts = events.unique(CASE, keep="last")
    is_running = lasts[CASE].is_in(snapshot.running.implode())
    count = f"{len(snapshot.running):,} of {counted(lasts.height, 'case')}"
    if snapshot.as_of:
        count += f" as of {events.select(LOCAL_TIME.max()).item():%Y-%m-%d %H:%M}"
    if snapshot.stated is not None:
        lines = [f"{count}, as `running` says."]
    elif rule.end_activities:
        ends = quoted(rule.end_activities)
        which = f"those that have completed none of {ends} and are not abandoned"
        lines = [f"{count}: {which}, or were reopened since."]
    else:
        how = "inferred from their last activities and how long they have been idle"
        lines = [f"{count}, {how}. `casecast fit` refines this with their attributes."]
    for label, chosen in (
        ("Running cases are at", is_running),
        ("Finished cases end with", ~is_running),
    ):
        counts = lasts.filter(chosen)[ACTIVITY].value_counts(name="cases")
        counts = counts.sort("cases", ACTIVITY, descending=[True, False])
        if counts.height:
            named = ", ".join(f"{quoted([name])} ({n:,})" for name, n in counts[:_SHOWN].rows())
            lines.append(f"{label} {named}{' and others' if counts.height > _SHOWN else ''}.")
    return [*lines, "To change: --end-activities, --running."]


def _table(*titles: str) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for title in titles:
        table.add_column(title, justify="right" if title == "values" else "left", overflow="fold")
    return table


def _visible(text: str) -> str:
    return visible(text[:200])
