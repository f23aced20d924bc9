"""Files that could be read without complaint, and wrongly."""

from datetime import UTC, datetime

import polars as pl
import pytest

from casecast.errors import CasecastError
from casecast.features.selection import select_attributes
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.logs.simulate import simulate
from casecast.settings import Selection
from casecast.snapshots.snapshot import Snapshot


@pytest.fixture
def events_of(read):
    return lambda text, **settings: read(text.replace("|", "\n"), **settings).events


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Case,Task,Created At,Updated At|1,B,2024-03-13,2024-03-15|1,A,2024-03-13,2024-03-14|",
            "Updated At",
        ),
        (
            "Case,Task,End,Logged|1,A,,2024-03-01|1,B,2024-03-09,2024-03-02|1,C,2024-03-09,2024-03-03|",
            "Logged",
        ),
        ("Case,Task,Event Type|1,Open,start|1,Open,complete|", "may be in 'Task'"),
        ("Case,Activity,Date,Duration|1,A,2024-03-13,01:30|", "times of day"),
        ('case\tactivity\tnote|1\tA\t"urgent|1\tB\tok|2\tA\tscreen 15"|', "further rows"),
        ("case,activity,agent,team,note|1,A,Smith, Jo,Red,|1,B,Lee,Blue,|", "Line 2 has 6 cells"),
        ("case,activity,x,y|1,A,1|1,B,1,2|1,C", "ends early"),
        ("case\tactivity\ttime\tsum|1\tA\t13.03.2024\t1.500|1\tB\t14.03.2024\t900|", "decimal"),
    ],
)
def test_a_doubtful_file_is_refused_by_its_cause(events_of, text, message):
    with pytest.raises(CasecastError, match=message):
        events_of(text)


@pytest.mark.parametrize("names", ["Date;Start Time", "Datum;Uhrzeit"])
def test_hours_in_a_column_of_their_own_order_the_events(events_of, names):
    events = events_of(f"Case;Activity;{names}|1;Pay;13.03.2024;15:00|1;Open;13.03.2024;09:00|")
    assert events.select(ACTIVITY, pl.col(TIME).dt.hour()).rows() == [("Open", 9), ("Pay", 15)]


@pytest.mark.parametrize("newest_first", [False, True])
def test_an_event_without_an_hour_keeps_its_date_and_its_place_in_the_day(read, newest_first):
    rows = [
        ("1", "Open", "13", "09:00", "13 09:00"),
        ("2", "Open", "13", "11:00", "13 11:00"),
        ("1", "Check", "13", "", "13 09:00"),
        ("1", "Ask", "14", "NA", "14 10:00"),
        ("1", "Pay", "14", "10:00", "14 10:00"),
        ("1", "Close", "15", "", "15 00:00"),
    ]
    lines = [f"{case},{activity},2024-03-{day},{hour}\n" for case, activity, day, hour, _ in rows]
    log = read("Case,Activity,Date,Time\n" + "".join(lines[:: -1 if newest_first else 1]))
    found = log.events.select(CASE, ACTIVITY, pl.col(TIME).dt.strftime("%d %H:%M")).rows()
    by_case = sorted(rows, key=lambda row: row[0])
    assert found == [(case, activity, time) for case, activity, *_, time in by_case]
    assert "Kept 3 events without a time of day" in " ".join(log.notes)


SHIFT = (
    "|1,Ship,2024-03-13,23:30,00:15|1,Pack,2024-03-13,22:00,23:00|2,Scan,2024-03-15,09:01,09:00|"
)


@pytest.mark.parametrize(
    ("names", "settings"),
    [
        ("Date,Start Time,End Time", {}),
        ("Day,Begin,Finish", {"time": ["Day", "Finish"], "time_format": "%Y-%m-%d %H:%M"}),
    ],
)
def test_an_end_past_midnight_falls_on_the_day_after_its_start(events_of, names, settings):
    events = events_of(f"Case,Activity,{names}{SHIFT}", **settings)
    assert events.select(ACTIVITY, pl.col(TIME).dt.strftime("%d %H:%M")).rows() == [
        ("Pack", "13 23:00"),
        ("Ship", "14 00:15"),
        ("Scan", "15 09:00"),
    ]


def test_an_end_with_its_own_date_or_without_an_hour_keeps_its_day(events_of):
    own = events_of(f"Case,Activity,End Date,Start Time,End Time{SHIFT}")
    assert own[TIME].dt.day().to_list() == [13, 13, 15]
    hourless = events_of(f"Case,Activity,Date,Start Time,End Time{SHIFT}3,Pack,2024-03-16,22:00,|")
    assert hourless[TIME].dt.day().to_list() == [13, 14, 15, 16]


@pytest.mark.parametrize(
    "placeholder", ["9999-12-31 23:59:59", "1900-01-01 00:00:00", "1970-01-01 01:00:00"]
)
def test_a_placeholder_is_no_time(events_of, placeholder):
    text = f"case,activity,time|1,A,2024-03-13 09:00:00|1,B,{placeholder}|"
    found = events_of(text, timezone="America/New_York")[TIME]
    assert found.to_list() == [datetime(2024, 3, 13, 13, tzinfo=UTC)] * 2


def test_a_format_reads_a_comma_before_the_fraction_and_refuses_a_zones_name(events_of):
    text = "case;activity;time|1;A;2024-03-13 09:00:00,25|"
    assert events_of(text, time_format="%Y-%m-%d %H:%M:%S,%f")[TIME][0].microsecond == 250_000
    with pytest.raises(CasecastError, match="timezone"):
        events_of(text, time_format="%Y-%m-%d %H:%M %Z")


def test_amounts_with_a_currency_sign_are_numbers(events_of):
    events = events_of('case,activity,sum|1,A,"€1,234.50"|1,B,-€3.00|1,C,7.25 €|')
    assert events["sum"].to_list() == [1234.5, -3, 7.25]


def test_the_header_of_a_second_export_is_skipped_with_its_byte_order_mark(events_of):
    assert events_of("case,activity|1,A|\ufeffcase,activity|2,A|")[CASE].to_list() == ["1", "2"]


NEXT = pl.col(ACTIVITY).shift(-1).over(CASE)
MINUTES_LEFT = (pl.col(TIME).max().over(CASE) - pl.col(TIME)).dt.total_minutes()


@pytest.mark.parametrize(
    "leak",
    [
        NEXT.cast(pl.Float64),
        pl.format("{} -> {}", ACTIVITY, NEXT),
        pl.format("{} days {} hours", MINUTES_LEFT // 1440, MINUTES_LEFT // 60 % 24),
        pl.format("{}:{}:00", MINUTES_LEFT // 60, (MINUTES_LEFT % 60).cast(pl.String).str.zfill(2)),
    ],
)
def test_the_future_is_found_however_it_is_spelled(leak):
    coded = simulate(100, 0).with_columns(pl.col(ACTIVITY).rank("dense").cast(pl.String))
    table = select_attributes(Snapshot.of(coded.with_columns(leak=leak)), Selection(), 0.04)
    assert "afterwards" in table.filter(attribute="leak")["reason"].item()
