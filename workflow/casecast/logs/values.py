"""Turning cells into text and numbers, the same way for every format."""

from typing import Literal

import polars as pl

Decimal = Literal[".", ","]

_BLANK = r"(?i)^(n/?a|nan|nat|null|none|<na>|\\N|[-+]?inf(inity)?|[-?]|0{8}|#n/a|#[a-z/0]+[!?])$"
"""Eight zeros are SAP's empty date. The last are a spreadsheet's errors, such as #DIV/0!."""
_POINT_ZERO = r"^(-?[0-9]+)[.,]0{1,2}$"
_EXACT_INTEGERS = 2**53
_SAMPLE = 100


def _number_pattern(decimal: str, groups: str) -> str:
    # A leading zero marks a code such as 007, and a float cannot tell sixteen-digit ids apart.
    whole = rf"(0|[1-9][0-9]{{0,14}}|[1-9][0-9]{{0,2}}([{groups}' ][0-9]{{3}})+)"
    digits = rf"({whole}([{decimal}][0-9]+)?|[{decimal}][0-9]+)([eE][-+][0-9]+|E[0-9]+)?"
    sign, currency = r"[-+\u2212]?", "[$€£¥]"
    return (
        rf"^({sign}({currency} ?)?{digits}|{currency} ?{sign}{digits}|{sign}{digits} ?{currency})$"
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def as_text(column: pl.Series) -> pl.Series:
    """Text without spaces round it, null where empty, and whole numbers without a point."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        whole = (column == column.round()) & (column.abs() < _EXACT_INTEGERS)
        digits = column.cast(pl.Int64, strict=False).cast(pl.String)
        return digits.zip_with(whole.fill_null(False), column.cast(pl.String))
    if column.dtype == pl.Duration:
        return as_text(column.dt.total_microseconds() / 10**6)
    text = column.cast(pl.String)
    if not text.str.contains(r"^$|^\s|\s$|[^\x00-\x7f]").any():
        return text
    text = text.str.strip_chars()
    # What looks the same is the same: é as one character or two, a space of either kind.
    text = text.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    return text.set(text == "", None)


def respelled(text: pl.Series, known: pl.Series | None = None) -> pl.Series:
    """Spell whole numbers as `known` does, or as the text itself does without a point.

    pandas turns 11169 into 11169.0 in a column that has blanks.
    """

    def bare(values: pl.Series) -> pl.Series:
        return values.str.replace(_POINT_ZERO, "$1")

    if known is None and not text.str.contains(_POINT_ZERO).any():
        return text
    distinct = text.drop_nulls().unique()
    if known is None:
        known = distinct.filter(distinct.str.contains(r"^-?[0-9]+$"))
    other = distinct.filter(~distinct.is_in(known.implode()))
    known = known.filter(bare(known).is_first_distinct())
    usual = bare(other).replace_strict(bare(known), known, default=None, return_dtype=pl.String)
    other = other.filter(usual.is_not_null())
    return text.replace(other, usual.drop_nulls()) if len(other) else text


def without_blanks(text: pl.Series) -> pl.Series:
    """Take NA, NULL and their like as missing. Only for numbers and times: NA is also a name."""
    blank = text.str.contains(_BLANK)
    return text.set(blank, None) if blank.any() else text


def sample_of(column: pl.Series) -> pl.Series:
    """The first values that are not blank, as text: enough to tell what a column looks like."""
    return without_blanks(as_text(column.drop_nulls().head(_SAMPLE))).drop_nulls()


def odd_ones_out(text: pl.Series) -> pl.Series:
    """The few values that are no numbers, in a column where nearly all are."""
    odd = text.filter(~text.str.contains(r"^[-+]?[0-9.,]+$"))
    return odd if len(odd) <= len(text) / 10 else odd.clear()


def decimals_of(text: pl.Series) -> set[Decimal]:
    """The decimal marks under which every value is a number."""
    marks: tuple[Decimal, ...] = (".", ",")
    return {mark for mark in marks if text.str.contains(_NUMBER[mark]).all()}


def to_numbers(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Null where a value is not a number."""
    digits = text.set(~text.str.contains(_NUMBER[decimal]), None)
    digits = digits.str.replace("\u2212", "-").str.replace_all(rf"[^0-9eE+\-{decimal}]", "")
    return finite(digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))


def finite(numbers: pl.Series) -> pl.Series:
    return numbers if numbers.is_finite().all() else numbers.set(~numbers.is_finite(), None)
