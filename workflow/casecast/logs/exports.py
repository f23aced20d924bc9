"""Several exports as one log, whether they are separate files or were appended to each other."""

from collections.abc import Sequence

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import lifecycle_column, matching
from casecast.logs.table import Table, Unit, check_shape, stacked
from casecast.logs.times.event_times import EventTimes
from casecast.messages import counted, quoted


def as_one_table(tables: Sequence[tuple[str, Table]]) -> Table:
    """Put the tables of named files below each other. A column that one lacks is empty there."""
    names: list[str] = []
    files: list[tuple[str, Unit]] = []
    frames, exports = [], []
    for file, table in tables:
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


def require_times_in_each(table: Table, times: EventTimes) -> None:
    """A file that calls its time column something else would seem to have no times."""
    if not table.files or table.exports is None or not times.instants.count():
        return
    timed = {table.files[n] for n in table.exports.filter(times.instants.is_not_null()).unique()}
    if untimed := [file[0] for file in table.files if file not in timed]:
        raise CasecastError(
            f"{untimed[0]} has no times in {quoted(times.columns)}, though the other files do. "
            "Give the column the same name in each."
        )


def find_overlap(
    table: Table, cases: pl.Series, activities: pl.Series, times: EventTimes
) -> tuple[pl.Series, list[str]]:
    """Which rows to keep, and notes. Of an event that several exports have, the last one counts.

    Its other columns may have changed in between, and a step that was in progress may have ended.
    Equal rows within one export are all kept, since a step may be taken twice at once.
    """
    keys = {"case": cases, "activity": activities, "time": times.instants}
    keep, notes = pl.repeat(True, len(cases), eager=True), []
    if table.exports is not None:
        events = pl.DataFrame(keys | {"time": times.starts})
        if lifecycle := lifecycle_column(table.frame.columns):
            events = events.with_columns(lifecycle=table.frame[lifecycle])
        repeat = pl.int_range(pl.len()).over(*events.columns, pl.lit(table.exports))
        is_last = pl.struct(pl.all(), repeat.alias("repeat")).is_last_distinct()
        keep = events.select(is_last | pl.col("time").is_null()).to_series()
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
    return keep, notes
