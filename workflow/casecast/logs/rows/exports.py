"""Several exports as one log, whether they are separate files or were appended to each other."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import lifecycle_column, matching
from casecast.logs.schema import CASE
from casecast.logs.table import Table, Unit, check_shape, stacked
from casecast.logs.times.event_times import EventTimes
from casecast.logs.values import as_text
from casecast.messages import counted, quoted


def as_one_table(tables: Sequence[tuple[str, Table]]) -> Table:
    """Put the tables of named files below each other. A column that one lacks is empty there."""
    names: list[str] = []
    files: list[tuple[str, Unit]] = []
    frames: list[pl.DataFrame] = []
    exports = []
    for file, table in tables:
        if table.omits_empty and CASE in table.frame:
            # Unnamed XES traces were numbered within their file.
            named = as_text(table.frame[CASE]).str.replace(
                r"^trace \d+$", f"$0 of file {len(frames) + 1}"
            )
            table = replace(table, frame=table.frame.with_columns(named))
        own = table.frame.columns
        absent = [name for name in names if name not in own]
        spelled = {found: name for name in absent if (found := matching(name, own))}
        frames.append(table.frame.rename({k: v for k, v in spelled.items() if k not in names}))
        names += [name for name in frames[-1].columns if name not in names]
        within = table.exports
        if within is None:
            within = pl.zeros(table.frame.height, pl.UInt32, eager=True)
        exports.append(within + len(files))
        files += [(file, table.unit)] * (within[-1] + 1)
    check_shape(len(names), sum(frame.height for frame in frames))

    def column(name: str) -> pl.Series:
        like = next(frame[name] for frame in frames if name in frame)
        return stacked([f[name] if name in f else like.clear(f.height) for f in frames])

    return Table(
        pl.DataFrame([column(name) for name in names]),
        pl.concat(table.places.cast(pl.UInt64) for _, table in tables),
        notes=[f"{file}: {note}" for file, table in tables for note in table.notes],
        omits_empty=any(table.omits_empty for _, table in tables),
        may_group_by_points=any(table.may_group_by_points for _, table in tables),
        classifiers=tables[0][1].classifiers,
        exports=pl.concat(exports),
        files=files,
    )


def require_alike_files(table: Table, columns: list[str]) -> None:
    """A file that calls one of these columns something else would seem to have it empty."""
    if not table.files or table.exports is None:
        return
    for name in columns:
        filled = table.exports.filter(as_text(table.frame[name]).is_not_null()).unique()
        having = {table.files[number] for number in filled}
        if having and (lacking := [file[0] for file in table.files if file not in having]):
            raise CasecastError(
                f"{lacking[0]} has nothing in {quoted([name])}, though the other files do. "
                "Give the column the same name in each."
            )


def require_alike_times(table: Table, times: EventTimes) -> None:
    """One order of day and month serves all files, so all must spell their dates alike."""
    if not (table.files and times.columns):
        return
    # An export of steps in progress has starts alone.
    require_alike_files(table, (times.start_columns or times.columns)[:1])
    dates = as_text(table.frame[times.columns[0]])
    marks = dates.str.extract(r"^\d\d?([./-])\d\d?[./-]")
    if len(firsts := dates.filter(marks.is_first_distinct() & marks.is_not_null())) > 1:
        raise CasecastError(
            f"The files spell their dates differently, as {quoted(firsts)}, so day and month may "
            "be in either order. Export all of them the same way."
        )


def find_overlap(
    table: Table, cases: pl.Series, activities: pl.Series, times: EventTimes
) -> tuple[pl.Series, pl.Series | None, list[str]]:
    """Which rows to keep, a number that rows of the same event share, and notes.

    Of an event that several exports have, the last one counts: its other columns may have changed
    in between, and a step that was in progress may have ended. Equal rows within one export are
    all kept, since a step may be taken twice at once.
    """
    keys = {"case": cases, "activity": activities, "time": times.instants}
    keep, same_event, notes = pl.repeat(True, len(cases), eager=True), None, []
    if table.exports is not None:
        events = pl.DataFrame(keys | {"export": table.exports})
        if lifecycle := lifecycle_column(table.frame.columns):
            events = events.with_columns(lifecycle=as_text(table.frame[lifecycle]))
        same_event = _number_events(events)
        keep = same_event.is_last_distinct()
        if times.in_progress is not None:
            same_step = _number_events(events.with_columns(time=times.starts))
            keep &= ~times.in_progress | same_step.is_last_distinct()
        if shared := int((~keep).sum()):
            notes.append(
                f"Counted {counted(shared, 'event')} once that a later export has too, first at "
                f"{table.place(~keep)}."
            )
    # Whole rows are compared only where the case, the activity and the time agree.
    alike = pl.DataFrame(keys).hash_rows().is_duplicated() & keep & times.instants.is_not_null()
    rows = alike.arg_true()
    repeated = ~table.frame[rows].hash_rows().is_first_distinct()
    if repeated.any():
        notes.append(
            f"Kept {counted(int(repeated.sum()), 'row')} equal to an earlier one, first at "
            f"{table.take(rows).place(repeated)}."
        )
    return keep, same_event, notes


def _number_events(events: pl.DataFrame) -> pl.Series:
    """The same number for rows that agree but for their export. Without a time, none do."""
    row = pl.int_range(pl.len())
    repeat = pl.when(pl.col("time").is_null()).then(-1 - row).otherwise(row.over(events.columns))
    return events.with_columns(repeat=repeat).drop("export").hash_rows()
