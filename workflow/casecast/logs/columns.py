"""Which columns hold the case, the activity and the time."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from casecast.errors import CasecastError
from casecast.logs.event_log import Layout
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, TIME
from casecast.messages import quoted
from casecast.settings import Reading

# Tiers of usual names, surest first. Two columns in the first tier that has any are ambiguous.
_USUAL = {
    "case": (
        "caseconceptname",
        "caseid casekey caseidentifier",
        "case casenumber caseno casenr casename traceid trace processinstanceid instanceid",
        "incidentid ticketid ticketnumber orderid ordernumber claimid applicationid requestid",
    ),
    "activity": (
        "conceptname",
        "activity activityname activityen activitylabel",
        "eventname eventtype activitytype incidentactivitytype taskname eventconceptname",
        "event task action step activityid",
    ),
    "time": (
        "timetimestamp",
        "completetimestamp completetime completiontime completiontimestamp endtimestamp endtime "
        "enddatetime timecomplete timeend finishtime",
        "timestamp eventtime eventtimestamp datetime datestamp eventtimetimestamp activitytime",
        "complete completed completedat completedate completiondate enddate end",
        "time eventdate timestamputc",
        "date",
        "starttimestamp starttime startdatetime startdate start createdat",
    ),
}
_TIERS = {role: [frozenset(tier.split()) for tier in tiers] for role, tiers in _USUAL.items()}
ROW_FOR_EACH_CASE = (
    "If the table has a row for each case and a date column for each step, name those columns "
    "with `milestones` (--milestones)."
)
_STANDARD = {"case": CASE, "activity": ACTIVITY, "time": TIME}
_OF_A_VISIT = re.compile("visit|admission|encounter|episode|stay")
_LIFECYCLE = {"lifecycletransition", "lifecycle", "transition"}


@dataclass(frozen=True)
class Roles:
    case: list[str]
    activity: list[str]
    time: list[str]


def find_roles(columns: Sequence[str], reading: Reading, layout: Layout | None) -> Roles:
    found = {role: _find(role, columns, reading, layout) for role in _USUAL}
    if missing := [role for role in ("case", "activity") if not found[role]]:
        raise CasecastError(
            f"No column has a usual name for the {' or the '.join(missing)}. The columns are "
            f"{quoted(columns)}. Name the right {'ones' if missing[1:] else 'one'} with "
            f"{' and '.join(map(setting, missing))}."
            + (f" {ROW_FOR_EACH_CASE}" if "activity" in missing else "")
        )
    if found["case"] == found["activity"]:
        raise CasecastError(
            f"The column {quoted(found['case'])} cannot be both the case and the activity. "
            f"Check {setting('case')} and {setting('activity')}."
        )
    return Roles(**found)


def lifecycle_column(columns: Sequence[str]) -> str | None:
    """The one that says whether an event starts or completes its step."""
    return next((column for column in columns if plain(column) in _LIFECYCLE), None)


def header_score(cells: Sequence[str], reading: Reading, layout: Layout | None) -> int:
    """For how many of case, activity and time a row of a file holds the name."""
    present = {plain(cell) for cell in cells}
    return sum(
        any(present & tier for tier in tiers)
        or any(plain(name) in present for name in _named(role, reading) + _named(role, layout))
        for role, tiers in _TIERS.items()
    )


def usually_named(role: str, columns: Sequence[str]) -> list[str]:
    return [column for column in columns if any(plain(column) in tier for tier in _TIERS[role])]


def matching(name: str, columns: Sequence[str]) -> str | None:
    """The column of this name, or else the only one that differs in letter case or spacing."""
    if name in columns:
        return name
    alike = [column for column in columns if plain(column) == plain(name)]
    return alike[0] if len(alike) == 1 and plain(name) else None


def no_such_column(name: str, columns: Sequence[str], key: str) -> CasecastError:
    close = difflib.get_close_matches(name, columns, n=1)
    hint = f"Did you mean {quoted(close)}? " if close else ""
    return CasecastError(
        f"The setting `{key}` names {quoted([name])}, which the log does not have. "
        f"{hint}It has {quoted(columns) or 'no attributes'}."
    )


def setting(key: str) -> str:
    """Name a setting both as a config file and as the command line spell it."""
    return f"`{key}` (--{key.replace('_', '-')})"


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _named(role: str, source: Reading | Layout | None) -> list[str]:
    names = getattr(source, role, None) or []
    return [names] if isinstance(names, str) else names


def _find(role: str, columns: Sequence[str], reading: Reading, layout: Layout | None) -> list[str]:
    """The columns that the user names, else those of the earlier export, else the usual one."""
    given = _named(role, reading)
    names = given or _named(role, layout)
    found = [matching(name, columns) for name in names]
    absent = [name for name, column in zip(names, found, strict=True) if column is None]
    if names and not absent:
        return [column for column in found if column]
    # In casecast's own event table, the named columns have become the standard ones.
    if not names or OFFSET in columns:
        return _usual(role, columns)
    if not given:
        if role == "time" or len(names) == 1:
            return _usual(role, columns)
        # Every part of a joined name is needed, but the first may go by another usual name.
        if absent == names[:1] and (usual := _usual(role, columns)):
            return usual + [column for column in found if column]
    raise no_such_column(absent[-1], columns, role)


def _usual(role: str, columns: Sequence[str]) -> list[str]:
    if _STANDARD[role] in columns:
        return [_STANDARD[role]]
    for tier in _TIERS[role]:
        found = [column for column in columns if plain(column) in tier]
        if found[1:]:
            raise CasecastError(
                f"The {role} could be in any of the columns {quoted(found)}. "
                f"Choose one with {setting(role)}."
            )
        if found:
            return found
    # A patient is the case, unless the log tells a patient's visits apart.
    if role == "case" and not any(_OF_A_VISIT.search(plain(column)) for column in columns):
        return [column for column in columns if plain(column) == "patient"][:1]
    return []
