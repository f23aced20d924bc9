"""The elements of an XML file as a table, without a Python call for each.

In text that expat has checked, every "<" outside comments and their like opens a tag. So polars can
split the text there, and since a log repeats most of its tags, take apart only the distinct ones.
"""

import re
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree import ElementTree

import polars as pl

from casecast.logs import limits
from casecast.logs.formats.xml_text import checked_text, fault

_NOT_A_TAG = re.compile(r"<(?:!--.*?--|\?.*?\?|!\[CDATA\[.*?\]\])>", re.DOTALL)
_SPACE, _NAME, _QUOTED = r"[ \t\n]", r"[^ \t\n/>=]", r"""(?:"[^"]*"|'[^']*')"""
_EQUALS = rf"{_SPACE}*={_SPACE}*"
_FIELD = (
    rf"key{_EQUALS}(?<key>{_QUOTED})|value{_EQUALS}(?<value>{_QUOTED})|{_NAME}+{_EQUALS}{_QUOTED}"
)
_START_TAG = rf"^(?<name>{_NAME}+)(?:{_SPACE}+(?:{_FIELD}))*{_SPACE}*(?<empty>/)?>"
"""Productions 40 and 44 of XML 1.0, after the "<"."""


def read_elements(stream: BinaryIO) -> Iterator[pl.DataFrame]:
    """Batches of elements in file order: `name`, `key`, `value`, `depth` from 1, and `line`."""
    depth, line = 1, 1
    for text in checked_text(stream):
        markup = pl.Series([_NOT_A_TAG.sub(_line_breaks, text)], dtype=pl.String)
        pieces = markup.str.split("<").explode()
        line, pieces = line + pieces[0].count("\n"), pieces[1:]
        distinct = pieces.unique()
        tags = _read_tags(distinct)[pieces.cast(pl.Enum(distinct)).to_physical()]
        step, breaks = pl.col("step"), pl.col("breaks")
        elements = tags.select(
            "name",
            "key",
            "value",
            depth=depth + step.cum_sum() - step,
            line=line + breaks.cum_sum() - breaks,
        ).drop_nulls("name")
        depth, line = depth + int(tags["step"].sum()), line + int(tags["breaks"].sum())
        if len(deep := elements["line"].filter(elements["depth"] > limits.NESTING)):
            raise fault(deep[0], f"elements are nested more than {limits.NESTING} deep, the limit")
        yield elements


def _line_breaks(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _read_tags(pieces: pl.Series) -> pl.DataFrame:
    """What each tag says, its `step` in depth, and the line `breaks` up to the next tag."""
    tags = pieces.str.extract_groups(_START_TAG).struct.unnest()
    opens = tags["name"].is_not_null() & tags["empty"].is_null()
    return tags.select(
        name=pl.col("name").str.replace(".*:", "").cast(pl.Categorical),
        key=_unquoted(tags["key"]).cast(pl.Categorical),
        value=_unquoted(tags["value"]),
        step=opens.cast(pl.Int32) - pieces.str.starts_with("/").cast(pl.Int32),
        breaks=pieces.str.count_matches("\n", literal=True).cast(pl.Int64),
    )


def _unquoted(values: pl.Series) -> pl.Series:
    """References such as &amp; and the rules for white space are left to an XML parser."""
    rows = values.str.contains(r"[&\t\n]").arg_true()
    escaped = "".join(f"<a v={value}/>" for value in values[rows])
    resolved = [element.get("v") for element in ElementTree.fromstring(f"<all>{escaped}</all>")]
    return values.str.slice(1).str.head(-1).scatter(rows, pl.Series(resolved, dtype=pl.String))
