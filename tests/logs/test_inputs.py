"""Faults that users of process mining tools have reported, one file each."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from casecast.errors import CasecastError
from casecast.logs.read import read_log

INPUTS = Path(__file__).parent / "inputs"
EVENTS = [
    (case, activity, datetime(2024, 3, *time, tzinfo=UTC))
    for case, activity, time in [
        ("NA", "Register", (1, 8, 0)),
        ("NA", "Check, then sign", (1, 9, 30)),
        ("NA", "Décision", (13, 23, 30)),
        ("007", "Register", (2, 7, 15)),
        ("007", "Pay", (14, 11, 0)),
        ("007", "Archive", (14, 11, 0)),
        ("7", "Register", (5, 12, 0)),
        ("7", "Reject", (25, 16, 45)),
    ]
]
MESSAGES = {
    "bad-date.xes": r"'2024-13-45T23:30:00.000Z'.* line 17",
    "cut-short.xes": r"ends early, at line 21",
    "day-or-month.csv": r"Day and month can be read both ways.*`time_format` \(--time-format\)",
    "row-without-case.csv": r"no case id .* line 6",
    "unknown-headers.csv": r"'a', 'b', 'c', 'd'.*`case`.*`activity`",
    "web-page.xes": r"web page, not an event log",
}


@pytest.mark.parametrize("path", sorted((INPUTS / "same").iterdir()), ids=lambda path: path.name)
def test_every_spelling_gives_the_same_events(path):
    assert read_log(path).events[:, :3].rows() == EVENTS


@pytest.mark.parametrize("path", sorted((INPUTS / "refused").iterdir()), ids=lambda path: path.name)
def test_a_faulty_file_is_refused_by_its_fault(path):
    with pytest.raises(CasecastError, match=MESSAGES[path.name]):
        read_log(path)
