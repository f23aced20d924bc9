"""The case id and the activity of each event, from the columns that hold them."""

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import setting
from casecast.logs.schema import END, OFFSET
from casecast.logs.table import Table
from casecast.logs.values import as_text, respelled
from casecast.messages import quoted

_END_AS_ACTIVITY = f"{END} (activity)"
_ROUNDED_ID = r"^\d([.,]\d+)?E\+\d\d$"
_LIST = r"""^\[(['"].*['"])?\]$"""


def read_cases(table: Table, names: list[str]) -> pl.Series:
    """The case ids, joined from these columns."""
    parts = [_case_ids(table, name) for name in names]
    if not parts[1:]:
        return parts[0]
    cases = pl.select(pl.concat_str(parts, separator="+")).to_series()
    ids = pl.DataFrame({str(number): part for number, part in enumerate(parts)}).hash_rows()
    if (merged := ids.is_first_distinct() & ~cases.is_first_distinct()).any():
        raise CasecastError(
            f"The case id {quoted(cases.filter(merged)[:1])} at {table.place(merged)} stands for "
            "two cases once its columns are joined by '+'. Export one column of ids."
        )
    return cases


def _case_ids(table: Table, name: str) -> pl.Series:
    ids = _required(table, _text(table, name), "case id", "case")
    faults = {
        _ROUNDED_ID: "was rounded by a spreadsheet, which merges cases. Export the ids as text",
        _LIST: "is a list of objects, as in an object-centric log (OCEL). Flatten the log to one "
        "type of object, so that each row has one id",
    }
    for pattern, fault in faults.items():
        if (faulty := ids.str.contains(pattern)).any():
            place = table.place(faulty)
            raise CasecastError(f"The case id {quoted(ids.filter(faulty)[:1])} at {place} {fault}.")
    return ids if table.exports is None else respelled(ids)


def read_activities(table: Table, names: list[str]) -> tuple[pl.Series, list[str]]:
    """The activities, joined from these columns, and notes for the user."""
    first, *rest = (_text(table, name) for name in names)
    activities = _required(table, first, "activity", "activity")
    if rest:
        ending = "+" + pl.select(pl.concat_str(rest, separator="+", ignore_nulls=True)).to_series()
        ending = ending.set(ending == "+", "")
        # An event table that was read before has them joined already.
        if not (OFFSET in table.frame and activities.str.ends_with(pl.lit(ending)).all()):
            activities += ending
    notes = []
    distinct = activities.unique().sort()
    if len(alike := distinct.filter(distinct.str.to_lowercase().is_duplicated())):
        notes.append(f"Kept apart activities that differ only in letter case: {quoted(alike, 6)}.")
    if END in distinct:
        activities = activities.replace(END, _END_AS_ACTIVITY)
        notes.append(f"Renamed the activity {END} to '{_END_AS_ACTIVITY}': {END} marks an end.")
    return activities, notes


def _required(table: Table, text: pl.Series, what: str, key: str) -> pl.Series:
    if text.has_nulls():
        others = text.null_count() - 1
        raise CasecastError(
            f"There is no {what} in {quoted([text.name])} at {table.place(text.is_null())}"
            f"{f', nor at {others:,} more' if others else ''}. Fill it in or remove the "
            f"{'event' if table.unit == 'event' else 'row'}, or name another column with "
            f"{setting(key)}."
        )
    return text


def _text(table: Table, name: str) -> pl.Series:
    text = as_text(table.frame[name])
    table.check_lengths(text)
    return text
