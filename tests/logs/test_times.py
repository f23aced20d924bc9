import re
from datetime import UTC, datetime

import pytest

from casecast.logs.schema import OFFSET, TIME

INSTANT = datetime(2024, 3, 13, 15, 4, tzinfo=UTC)


def at(*times):
    return "case,activity,time\n" + "".join(f'{n},A,"{time}"\n' for n, time in enumerate(times))


@pytest.mark.parametrize(
    ("spelling", "offset"),
    [
        ("2024-03-13T15:04:00Z", 0),
        ("2024-03-13 20:34:00+05:30", 19_800),
        ("2024-03-13T10:04:00.000-0500", -18_000),
        ("2024-03-13 16:04:00 +01", 3600),
        ("2024-03-13 15:04:00 UTC", 0),
        ("2024/03/13 15:04:00,000", 0),
        ("13.03.2024 15.04", 0),
        ("13/03/2024, 15:04", 0),
        ("3/13/2024 3:04 PM", 0),
        ("3/13/24 3:04:00\u202fpm", 0),
        ("13-Mar-24 15:04", 0),
        ("13MAR2024:15:04:00", 0),
        ("March 13th, 2024 at 3:04 p.m.", 0),
        ("Wed, 13 Mar 2024 17:04:00 GMT+2", 7200),
        ("20240313150400", 0),
        ("202403131504", 0),
        ("20240313T160400+0100", 3600),
        ("1710342240", 0),
        ("1710342240000", 0),
        ("1710342240000000000", 0),
        ("45364.627777778", 0),
    ],
)
def test_usual_spellings_need_no_setting(read, spelling, offset):
    assert read(at(spelling)).events[TIME, OFFSET].row(0) == (INSTANT, offset)


def test_a_column_may_leave_out_seconds_and_midnight(read):
    times = read(at("3/13/2024", "3/13/2024 12:30 AM", "3/13/2024 12:30:05.25 PM")).events[TIME]
    assert times.dt.strftime("%T%.3f").to_list() == ["00:00:00.000", "00:30:00.000", "12:30:05.250"]


def test_one_late_date_settles_the_order_of_all(read):
    log = read(at(*["01/02/2024"] * 2000, "02/13/2024"))
    assert log.events[TIME][0] == datetime(2024, 1, 2, tzinfo=UTC)
    assert "Read the dates as month-day-year." in log.notes


def test_a_two_digit_year_is_the_part_that_changes_least(read):
    for dates in (["24-03-01", "24-03-28"], ["01-03-24", "28-03-24"]):
        assert read(at(*dates)).events[TIME].dt.strftime("%F")[1] == "2024-03-28"


@pytest.mark.parametrize("value", ["01/02/2024 3:04 PM", "01.02.24 15:04:05.678 +01:00"])
def test_the_formats_that_a_refusal_suggests_work(read, refusal, value):
    formats = re.findall(r"'(%[^']*)'", refusal(at(value)))
    times = [read(at(value), time_format=codes).events[TIME].item() for codes in formats]
    assert [(time.year, time.month, time.day) for time in times] == [(2024, 2, 1), (2024, 1, 2)]


def test_times_without_an_offset_are_utc_or_in_the_zone_given(read):
    text = at("2024-01-13 12:00", "2024-07-13 12:00")
    assert "read as UTC" in read(text).notes[0]
    events = read(text, timezone="Europe/Amsterdam").events
    assert events[TIME].dt.hour().to_list() == [11, 10]
    assert events[OFFSET].to_list() == [3600, 7200]


def test_a_zone_gives_local_hours_to_instants_without_moving_them(read):
    events = read(at("2024-03-13T15:04:00Z"), timezone="Asia/Tokyo").events
    assert events[TIME, OFFSET].row(0) == (INSTANT, 9 * 3600)


def test_the_hour_that_autumn_repeats_is_pointed_out(read):
    log = read(at("2024-10-27 02:30"), timezone="Europe/Amsterdam")
    assert log.events[OFFSET].item() == 7200
    assert "repeated autumn hour" in log.notes[-1]


def test_a_date_and_a_time_of_day_are_joined(read):
    assert read("case,activity,Date,Time\n1,A,13/03/2024,15:04\n").events[TIME].item() == INSTANT
    text = "case,activity,Tag,Uhr\n1,A,13.03.2024,15:04\n"
    assert read(text, time=["Tag", "Uhr"]).events[TIME].item() == INSTANT


def test_a_count_of_seconds_is_read_when_asked_for(read, refusal):
    assert "'%s'" in refusal(at(0, 90))
    assert read(at(0, 90), time_format="%s").events[TIME].diff()[1].total_seconds() == 90


@pytest.mark.parametrize(
    ("times", "settings", "message"),
    [
        (["13/03/2024", "14/03/2024", "03/15/2024"], {}, "'03/15/2024' of 'time' at line 4"),
        (["2024-03-13 25:00"], {}, "at line 2"),
        (["2024-02-30T10:00:00Z"], {}, "at line 2"),
        (["2024-03-13T10:00:00+99:00"], {}, "at line 2"),
        (["2024-03-13 10:00 EST"], {}, "known spelling"),
        (["1.71034E+12"], {}, "known spelling"),
        (["04:00.0"], {}, "known spelling"),
        (["2024-03-13 10:00Z", "2024-03-13 11:00"], {}, "line 3 has no offset"),
        (["2024-03-31 02:30"], {"timezone": "Europe/Amsterdam"}, "does not exist"),
        (["2024-03-13"], {"timezone": "Mars/Olympus"}, "'Mars/Olympus' is unknown"),
        (["13/03/24"], {"time_format": "%d/%m/%Y"}, "does not fit"),
        (["13/03/2024 10"], {"time_format": "%d/%m/%Y %Q"}, "`time_format`"),
    ],
)
def test_a_doubtful_time_is_refused(refusal, times, settings, message):
    assert message in refusal(at(*times), **settings)
