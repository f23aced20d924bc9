"""Naming and typing the columns that are not the case, the activity or the time.

Types come from the values and not from the file, since a CSV declares none and XES exports often
declare amounts as strings. So a log is typed alike in every format.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from casecast.errors import CasecastError
from casecast.logs.columns import plain, setting
from casecast.logs.event_log import Kind, Layout
from casecast.logs.rows.ordering import Order
from casecast.logs.schema import STANDARD
from casecast.logs.table import Table, distinct_names
from casecast.logs.times.event_times import EventTimes
from casecast.logs.times.spellings import (
    AmbiguousDatesError,
    clock_of,
    looks_dated,
    read_clock,
    to_utc,
)
from casecast.logs.values import (
    Decimal,
    as_text,
    decimals_of,
    finite,
    is_text,
    odd_ones_out,
    respelled,
    sample_of,
    to_numbers,
    without_blanks,
)
from casecast.messages import counted, quoted

_NAMES_A_THING = re.compile(
    r"(^|:)org:|(^|[\W_])(id|code|key|resource|user|group|role|team|zip|postcode)$", re.IGNORECASE
)
"""Resource 112 is somebody, not an amount."""
_DIGITS = r"^\W*[0-9][\W0-9]*([eE]\W?[0-9]+)?$"


@dataclass(frozen=True)
class Typed:
    columns: list[pl.Series]
    kinds: dict[str, Kind]
    decimal: Decimal | None
    notes: list[str]


def name_attributes(columns: list[str], layout: Layout | None) -> dict[str, str]:
    """The column for each attribute's name, in the order of the names."""
    names = [re.sub(r"^\(case\) ", "case:", column.strip()) for column in columns]
    if layout:
        absent = {_bare(name): name for name in layout.kinds if name not in names}
        names = [n if n in layout.kinds else absent.pop(_bare(n), n) for n in names]
    names = distinct_names([*STANDARD, *names])[len(STANDARD) :]
    return dict(sorted(zip(names, columns, strict=True)))


def type_attributes(
    table: Table,
    names: dict[str, str],
    order: Order,
    times: EventTimes,
    decimal: Decimal | None,
    layout: Layout | None,
) -> Typed:
    """Type each attribute from its distinct values, and put its rows in `order`.

    Takes the columns out of `table`, so that a large log is not held twice.
    """
    known = layout.kinds if layout else {}
    values = {name: _distinct(table, source) for name, source in names.items()}
    candidates = {
        name: without_blanks(as_text(distinct)).drop_nulls()
        for name, distinct in values.items()
        if known.get(name, _kind_of_digits(name)) == "number" and _may_be_numbers(distinct)
    }
    marks = {name: decimals_of(text) for name, text in candidates.items()}
    decimal = decimal or _only_mark(marks.values()) or (layout.decimal if layout else None)
    if not decimal:
        _refuse_ambiguous(table, [candidates[n] for n, fit in marks.items() if len(fit) == 2])

    columns, kinds, notes = [], {}, []
    for name, distinct in values.items():
        fit = marks.get(name, set())
        mark = _only_mark([fit]) or decimal or "."
        kinds[name] = known.get(name) or _kind(name, distinct, bool(fit), times)
        typed = _convert(distinct, kinds[name], mark, times)
        column = order.of(table.frame.drop_in_place(names[name]))
        columns.append(_replaced(column, distinct, typed).alias(name))
        if name in known:
            notes += _note_lost(name, kinds[name], distinct.filter(typed.is_null()))
        elif name in candidates and not fit and len(odd := odd_ones_out(candidates[name])):
            notes.append(f"Read {quoted([name])} as text, not numbers, for {quoted(odd, 3)}.")
    return Typed(columns, kinds, decimal, notes)


def _only_mark(fits: Iterable[set[Decimal]]) -> Decimal | None:
    """The decimal mark of the columns that fit only one, if they agree."""
    evidence = {mark for fit in fits if len(fit) == 1 for mark in fit}
    return evidence.pop() if len(evidence) == 1 else None


def _note_lost(name: str, kind: Kind, unread: pl.Series) -> list[str]:
    lost = without_blanks(as_text(unread)).drop_nulls()
    if lost.is_empty():
        return []
    return [
        f"Took {counted(len(lost), 'value')} of {quoted([name])} as missing, since it held "
        f"{kind}s when the model was fitted: {quoted(lost, 3)}."
    ]


def _replaced(column: pl.Series, distinct: pl.Series, typed: pl.Series) -> pl.Series:
    if typed.equals(distinct, check_dtypes=True):
        return column
    if distinct.is_empty():
        return typed.clear(len(column))
    codes, known = column.to_physical(), distinct.to_physical()
    return codes.replace_strict(known, typed, default=None, return_dtype=typed.dtype)


def _bare(name: str) -> str:
    return plain(name.removeprefix("case:").removeprefix("org:"))


def _may_be_numbers(distinct: pl.Series) -> bool:
    return is_text(distinct) and sample_of(distinct).str.contains(_DIGITS).any()


def _kind_of_digits(name: str) -> Kind:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return "text" if _NAMES_A_THING.search(words) else "number"


def _distinct(table: Table, source: str) -> pl.Series:
    distinct = table.frame[source].drop_nulls().unique(maintain_order=True)
    table.check_lengths(distinct)
    return distinct


def _refuse_ambiguous(table: Table, candidates: list[pl.Series]) -> None:
    for text in candidates:
        open_ended = text.filter(text.str.contains("[.,]" if table.may_group_by_points else ","))
        if len(open_ended):
            place = table.place(as_text(table.frame[text.name]) == open_ended[0])
            raise CasecastError(
                f"The value {quoted(open_ended[:1])} of {quoted([text.name])} at {place} may have "
                "a decimal mark or a thousands mark, and no other number settles it. "
                f"Set {setting('decimal')} to '.' or ','."
            )


def _kind(name: str, distinct: pl.Series, all_numbers: bool, times: EventTimes) -> Kind:
    if distinct.dtype in (pl.Datetime, pl.Date):
        return "time"
    if distinct.dtype.is_numeric() or distinct.dtype == pl.Duration:
        exact = distinct.dtype.is_float() or (as_text(distinct).str.len_bytes() <= 15).all()
        return _kind_of_digits(name) if exact and len(distinct) else "text"
    text = without_blanks(as_text(distinct)).drop_nulls()
    if text.is_empty():
        return "text"
    if all_numbers:
        return "number"
    if text.str.contains("(?i)^(true|false)$").all():
        return "flag"
    return "time" if looks_dated(text) and not _to_times(text, times).has_nulls() else "text"


def _convert(values: pl.Series, kind: Kind, decimal: Decimal, times: EventTimes) -> pl.Series:
    match kind:
        case "text":
            return respelled(as_text(values))
        case "flag":
            return without_blanks(as_text(values)).str.to_lowercase()
        case "number" if values.dtype.is_numeric():
            return finite(values.cast(pl.Float64))
        case "number":
            return to_numbers(as_text(values), decimal if is_text(values) else ".")
        case "time" if values.dtype in (pl.Datetime, pl.Date):
            return to_utc(clock_of(values), times.timezone)
        case "time":
            return _to_times(without_blanks(as_text(values)), times)


def _to_times(text: pl.Series, times: EventTimes) -> pl.Series:
    """Read times that are spelled like those of the events, or else plainly; null otherwise."""
    clock = read_clock(text, times.time_format, None) if times.time_format else None
    try:
        if clock is None or clock.local.null_count() > text.null_count():
            clock = read_clock(text, None, times.date_format)
    except AmbiguousDatesError:
        return pl.Series(dtype=pl.Datetime("us", "UTC")).clear(len(text))
    return to_utc(clock, times.timezone)
