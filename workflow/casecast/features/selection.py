"""Which attributes a model may use, and why."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

import polars as pl

from casecast.errors import CasecastError
from casecast.features.leaks.open_cases import OpenCases
from casecast.features.leaks.rules import Leaks
from casecast.logs.case_level import has_history, is_case_level
from casecast.logs.columns import matching, no_such_column
from casecast.logs.schema import ACTIVITY, CASE, IN_PROGRESS, STANDARD
from casecast.messages import quoted
from casecast.settings import Selection
from casecast.snapshots.snapshot import Snapshot

_SCHEMA = pl.Schema(
    {
        "attribute": pl.String,
        "top_share": pl.Float64,
        "values": pl.Int64,
        "selected": pl.Boolean,
        "reason": pl.String,
        "usable": pl.Boolean,
        "case": pl.Boolean,
    }
)
_ID_SHARE = 0.9
_FEWEST_IDS = 50
AUTO = "auto"
CANDIDATE = (
    "Has one value for a whole case, and shows no leak. If it is known when a case starts, list "
    f"it in `case_attributes`, or set that to {AUTO}."
)
_UNTESTED = (
    "Has one value for a whole case, and too few cases are open to test when that became known. "
    "If it is known when a case starts, list it in `case_attributes`."
)


@dataclass(frozen=True)
class Attributes:
    selected: list[str]
    """The event attributes of the paper's feature sets."""
    usable: list[str]
    """The event attributes of Guided and Full: all that do not leak, common or not."""
    case: list[str]
    """The attributes that are known when a case starts."""

    @classmethod
    def of(cls, table: pl.DataFrame) -> Self:
        names = table["attribute"]
        return cls(*(names.filter(table[use]).to_list() for use in ("selected", "usable", "case")))


@dataclass(frozen=True)
class _Verdict:
    reason: str
    selected: bool = False
    usable: bool = False
    case: bool = False


def select_attributes(
    snapshot: Snapshot, selection: Selection, threshold: float, export: Attributes | None = None
) -> pl.DataFrame:
    """One row an attribute, saying what it is used for and why.

    Where the snapshot was cut from a later export, only that export's attributes may be used.
    A cut log still has final values stamped on its open cases, so it cannot show every leak.
    """
    events = snapshot.events
    names = [name for name in events.columns if name not in (*STANDARD, IN_PROGRESS)]
    listed, screen = _listed(names, selection), _Screen(snapshot, _is_auto(selection, names))
    rows = []
    for name in names:
        column = events[name]
        counts = column.drop_nulls().unique_counts()
        top_share = counts.to_numpy().max(initial=0) / events.height
        if name in listed:
            verdict = listed[name]
        elif selection.attributes is not None and not screen.may_be_taken_for_case(column):
            verdict = _Verdict("Not listed in `attributes`.")
        elif export and name not in (*export.usable, *export.case):
            verdict = _Verdict("The whole export rules it out.")
        elif reason := _useless(column, len(counts), events):
            verdict = _Verdict(reason)
        else:
            objection = screen.verdict(column, as_event_attribute=selection.attributes is None)
            verdict = objection or _by_frequency(column, len(counts), top_share, threshold)
        row = {"attribute": name, "top_share": top_share, "values": len(counts)}
        rows.append(row | asdict(verdict))
    return pl.DataFrame(rows, _SCHEMA)


class _Screen:
    """The tests for leaks. Each is prepared when a column first needs it."""

    def __init__(self, snapshot: Snapshot, auto: bool) -> None:
        self._snapshot, self._auto = snapshot, auto
        self._cases = snapshot.events[CASE].rle_id()

    @cached_property
    def _leaks(self) -> Leaks:
        return Leaks(self._snapshot)

    @cached_property
    def _open_cases(self) -> OpenCases:
        return OpenCases(self._snapshot)

    def may_be_taken_for_case(self, column: pl.Series) -> bool:
        return self._auto and self._is_case_level(column)

    def verdict(self, column: pl.Series, as_event_attribute: bool) -> _Verdict | None:
        """None where nothing speaks against using the column as an event attribute."""
        if reason := self._leaks.reason(column) or self._open_cases.reason(column.name):
            return _Verdict(reason)
        if not self._is_case_level(column):
            return None
        if self._leaks.tells_length(column):
            return _Verdict("Tells how many events a case has, so it was worked out afterwards.")
        # A log that was cut by hand has final values on its open cases too, and passes the tests.
        # So a column is used only if its changes show that it was kept up as the case went on.
        if not self._open_cases.enough:
            return _Verdict(_UNTESTED)
        if as_event_attribute and has_history(self._cases, column):
            return None
        if self._auto:
            return _Verdict(
                "Has one value for a whole case and shows no leak: for Full.", case=True
            )
        return _Verdict(CANDIDATE)

    def _is_case_level(self, column: pl.Series) -> bool:
        return column.name.startswith("case:") or is_case_level(self._cases, column)


def _given(selection: Selection, key: str, names: list[str]) -> list[str]:
    """A setting's names, without the word auto, unless a column is called that."""
    given = getattr(selection, key) or []
    given = [given] if isinstance(given, str) else given
    is_word = key == "case_attributes" and not {AUTO, f"case:{AUTO}"} & {*names}
    return [name for name in given if not (is_word and name == AUTO)]


def _is_auto(selection: Selection, names: list[str]) -> bool:
    asked = selection.case_attributes == AUTO or AUTO in list(selection.case_attributes)
    return asked and AUTO not in _given(selection, "case_attributes", names)


def _listed(names: list[str], selection: Selection) -> dict[str, _Verdict]:
    """What the user has decided."""
    verdicts = {
        "attributes": _Verdict("Listed in `attributes`.", selected=True, usable=True),
        "case_attributes": _Verdict("Listed in `case_attributes`, for Full.", case=True),
        "exclude": _Verdict("Listed in `exclude`."),
    }
    keys: dict[str, str] = {}
    for key in verdicts:
        for given in _given(selection, key, names):
            bare = given.removeprefix("case:")
            spellings = [f"case:{bare}", bare] if key == "case_attributes" else [given]
            found = (matching(spelling, names) for spelling in [*spellings, f"case:{bare}"])
            name = next(filter(None, found), None)
            if name is None:
                raise no_such_column(given, names, key)
            if keys.setdefault(name, key) != key:
                raise CasecastError(
                    f"The attribute {quoted([name])} is in both `{keys[name]}` and `{key}`. "
                    "Remove it from one."
                )
    return {name: verdicts[key] for name, key in keys.items()}


def _useless(column: pl.Series, values: int, events: pl.DataFrame) -> str | None:
    if values == 0:
        return "Empty."
    if values == 1 and not column.has_nulls():
        return "Has the same value on every event."
    if column.dtype == pl.Float64 and values == len(column) >= _FEWEST_IDS:
        counts_rows = (column.sort().diff() == 1).sum() > _ID_SHARE * (values - 1)
        return "Numbers the events." if counts_rows else None
    if column.dtype != pl.String:
        return None
    if column.equals(events[ACTIVITY]):
        return "Repeats the activity."
    if values >= _FEWEST_IDS and values > _ID_SHARE * column.count():
        return "Nearly every value occurs once, as with an id or free text."
    return None


def _by_frequency(column: pl.Series, values: int, top_share: float, threshold: float) -> _Verdict:
    """The paper's rule: more than one value, and one of them on more than 4% of all events."""
    if column.dtype == pl.Datetime:
        return _Verdict("A time, so not in the paper's feature sets.", usable=True)
    if values == 1:
        return _Verdict("Has one value or none, so only Guided and Full use it.", usable=True)
    share = f"its commonest value is on {top_share:.1%} of events"
    if top_share > threshold:
        reason = f"Shows no leak. The paper's feature sets use it too, as {share}"
        return _Verdict(f"{reason}, above {threshold * 100:g}%.", selected=True, usable=True)
    reason = f"Shows no leak. Only Guided and Full use it, as {share}"
    return _Verdict(f"{reason}, not above {threshold * 100:g}%.", usable=True)
