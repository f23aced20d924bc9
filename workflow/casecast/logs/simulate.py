"""A simulated insurance claims process, whose best possible accuracy is known.

The next activity is drawn from chances that depend only on the last event's activity and
attributes. So no model can expect to do better than to name the likeliest one.
"""

import random
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, TIME

Event = Mapping[str, Any]

DEMO_CASES = 800
DEMO_SEED = 1
LAST_ACTIVITY = "Close claim"

_START = datetime(2024, 1, 1, 9, tzinfo=UTC)
_CUT = _START + timedelta(days=270)
_LARGE_ESTIMATE = 4000
_STAFF = {
    "desk": ["Amara", "Bruno", "Chen", "Dagny"],
    "field": ["Elif", "Farid", "Greta"],
    "finance": ["Hugo", "Ines"],
}
# For each activity: who does it, what it may find, and the median hours until the next event.
_ACTIVITIES: dict[str, tuple[str, dict[str, int], float]] = {
    "Register claim": ("desk", {}, 6),
    "Check documents": ("desk", {"complete": 60, "incomplete": 32, "not covered": 8}, 20),
    "Request documents": ("desk", {}, 110),
    "Receive documents": ("desk", {}, 10),
    "Assess damage": ("field", {"plausible": 60, "unclear": 25, "suspicious": 15}, 50),
    "Inspect on site": ("field", {"confirmed": 70, "overstated": 30}, 70),
    "Investigate fraud": ("field", {"cleared": 45, "fraud": 55}, 200),
    "Approve claim": ("finance", {}, 40),
    "Reject claim": ("finance", {}, 120),
    "Handle appeal": ("desk", {"upheld": 45, "dismissed": 55}, 90),
    "Pay claim": ("finance", {}, 24),
    LAST_ACTIVITY: ("desk", {}, 0),
}
# The next activities, with their weights, by activity and finding.
_ROUTES: dict[tuple[str, str | None], dict[str, int]] = {
    ("Register claim", None): {"Check documents": 100},
    ("Check documents", "complete"): {"Assess damage": 92, "Approve claim": 8},
    ("Check documents", "incomplete"): {"Request documents": 90, "Assess damage": 10},
    ("Check documents", "not covered"): {"Reject claim": 90, "Request documents": 10},
    ("Request documents", None): {"Receive documents": 85, "Reject claim": 15},
    ("Receive documents", None): {"Check documents": 100},
    ("Assess damage", "plausible"): {"Approve claim": 92, "Inspect on site": 8},
    ("Assess damage", "unclear"): {"Inspect on site": 85, "Request documents": 15},
    ("Assess damage", "suspicious"): {"Investigate fraud": 88, "Inspect on site": 12},
    ("Inspect on site", "confirmed"): {"Approve claim": 95, "Assess damage": 5},
    ("Inspect on site", "overstated"): {"Assess damage": 75, "Reject claim": 25},
    ("Investigate fraud", "cleared"): {"Approve claim": 90, "Assess damage": 10},
    ("Investigate fraud", "fraud"): {"Reject claim": 100},
    ("Approve claim", None): {"Pay claim": 100},
    ("Reject claim", None): {LAST_ACTIVITY: 70, "Handle appeal": 30},
    ("Handle appeal", "upheld"): {"Assess damage": 90, "Approve claim": 10},
    ("Handle appeal", "dismissed"): {LAST_ACTIVITY: 100},
    ("Pay claim", None): {LAST_ACTIVITY: 100},
    (LAST_ACTIVITY, None): {END: 100},
}


def simulate(cases: int, seed: int, *, noise: bool = False) -> pl.DataFrame:
    """An event table, exported on a day when the latest cases were still running.

    With `noise`, the attributes that are logged are not those that the case was routed by.
    """
    chance = random.Random(seed)
    starts = sorted(_START + (_CUT - _START) * chance.random() for _ in range(cases))
    events = [
        {CASE: f"Claim {number}", **event}
        for number, start in enumerate(starts, 1)
        for event in _case(start, chance, noise)
    ]
    table = pl.DataFrame(events, infer_schema_length=None)
    return table.cast({OFFSET: pl.Int32, "estimate": pl.Float64})


def best_accuracy(events: pl.DataFrame) -> float:
    """The expected accuracy of knowing the chances, over the prefixes of protocol `complete`.

    For a log without `noise`.
    """
    goes_on = pl.col(CASE) == pl.col(CASE).shift(-1)
    scored = events.filter(goes_on | (pl.col(ACTIVITY) == LAST_ACTIVITY))
    routes = map(next_activities, scored.iter_rows(named=True))
    return sum(max(route.values()) / sum(route.values()) for route in routes) / scored.height


def next_activities(event: Event) -> dict[str, int]:
    """What may follow an event, with weights."""
    if event["finding"] == "plausible" and event["estimate"] > _LARGE_ESTIMATE:
        return {"Inspect on site": 85, "Approve claim": 15}
    if event[ACTIVITY] == "Reject claim" and event["channel"] == "letter":
        return {"Handle appeal": 80, LAST_ACTIVITY: 20}
    return _ROUTES[event[ACTIVITY], event["finding"]]


def _case(time: datetime, chance: random.Random, noise: bool) -> Iterator[Event]:
    activity = "Register claim"
    while activity != END and time <= _CUT:
        event = {ACTIVITY: activity, TIME: time.replace(microsecond=0), OFFSET: 0}
        attributes = _attributes(activity, chance)
        yield event | (_attributes(activity, chance) if noise else attributes)
        hours = _ACTIVITIES[activity][2] * chance.lognormvariate(0, 0.6)
        time = _in_office_hours(time + timedelta(hours=hours), chance)
        activity = _draw(next_activities(event | attributes), chance)


def _attributes(activity: str, chance: random.Random) -> dict[str, Any]:
    team, findings, _ = _ACTIVITIES[activity]
    estimate = round(chance.lognormvariate(7.6, 0.9), -1)
    return {
        "channel": _draw({"email": 45, "letter": 30, "phone": 25}, chance),
        "estimate": estimate if activity == "Assess damage" else None,
        "finding": _draw(findings, chance) if findings else None,
        "org:resource": chance.choice(_STAFF[team]),
        "weather": chance.choice(["clouds", "rain", "sun"]),
    }


def _draw(weights: Mapping[str, int], chance: random.Random) -> str:
    return chance.choices(list(weights), list(weights.values()))[0]


def _in_office_hours(time: datetime, chance: random.Random) -> datetime:
    while time.weekday() >= 5 or not 8 <= time.hour < 18:
        morning = time.replace(hour=8, minute=chance.randrange(60))
        time = morning if time.hour < 8 and time.weekday() < 5 else morning + timedelta(days=1)
    return time
