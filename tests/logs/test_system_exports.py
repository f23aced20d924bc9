"""Exports as systems write them. All data is made up."""

import gzip
import io
import json
import re
import zipfile
from pathlib import Path

import polars as pl
import pytest

import casecast
from casecast.errors import CasecastError
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.settings import Completion
from casecast.snapshots.snapshot import Snapshot

EXPORTS = Path(__file__).parent / "inputs" / "exports"
SAP = {"case": "OBJECTID", "activity": "TCODE"}
GERMAN = {"case": "Fall", "activity": "Aktivität"}
OCEL = {"case": "ocel:type:order", "activity": "ocel:activity"}
MILESTONES = ["Admitted", "In theatre", "Out of theatre", "Discharged"]


def traces(events):
    return dict(events.group_by(CASE).agg(pl.col(ACTIVITY).str.join(", ")).rows())


@pytest.mark.parametrize(
    ("name", "settings", "cases", "case", "trace"),
    [
        ("case-from-two-columns.csv", {"case": ["EBELN", "EBELP"]}, 3, "4500001+20", "[^,]+,[^,]+"),
        ("celonis-sorting-column.csv", {}, 2, "P2", ".*Invoice Receipt, Clear Invoice"),
        ("zero-time-1970.csv", {}, 3, "2", "Open, Check, Close"),
        ("date-only-among-times.csv", {}, 2, "1", "Order received, Order confirmed, Shipped"),
        ("overlapping-exports.csv", {}, 2, "1", "Open, Check, Close"),
        ("sap-compact-no-leading-zero.csv", SAP, 2, "4500001", "ME21N, ME22N, MIGO"),
        ("seconds-read-as-excel-days.csv", {"time_format": "%s"}, 2, "1", "A, B, C"),
        ("milestone-columns.csv", {"milestones": MILESTONES}, 2, "S2", ", ".join(MILESTONES[:3])),
        ("events.jsonl", {}, 2, "1", "Open, Close"),
    ],
)
def test_an_export_gives_its_cases(name, settings, cases, case, trace):
    events = casecast.read_log(EXPORTS / name, **settings)
    assert len(traces(events)) == cases
    assert re.fullmatch(trace, traces(events)[case])
    assert casecast.read_log(events, **settings).equals(events)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("seconds-read-as-excel-days.csv", {}, "which unit is meant"),
        ("german-month-names.csv", GERMAN, "'März'.*only English names"),
        ("german-month-names.csv", GERMAN | {"time_format": "%d. %B %Y %H:%M"}, "only English"),
        ("milestone-columns.csv", {}, "`milestones`"),
        ("ocel-object-lists.csv", OCEL, "a list of objects"),
        ("ocel1.jsonocel", {}, "OCEL.*Flatten"),
        ("ocel2.xml", {}, "OCEL.*Flatten"),
        ("ocel2.sqlite", {}, "OCEL.*flatten"),
        ("far-cell.xlsx", {}, "column CU and row 1000000"),
    ],
)
def test_an_export_that_cannot_be_read_says_why(name, settings, message):
    with pytest.raises(CasecastError, match=message):
        casecast.read_log(EXPORTS / name, **settings)


@pytest.mark.parametrize("time", [None, ["UDATE", "UTIME"]])
def test_saps_date_and_time_are_joined(time):
    events = casecast.read_log(EXPORTS / "sap-compact-no-leading-zero.csv", time=time, **SAP)
    assert f"{events[TIME][0]:%F %T}" == "2024-03-13 08:02:11"


@pytest.mark.parametrize("ends", [None, "Pay"])
def test_a_step_without_an_end_is_dated_at_its_start_and_keeps_its_case_running(ends):
    events = casecast.read_log(EXPORTS / "open-activity-blank-end.csv")
    assert (events[TIME] >= events["startTime"]).all()
    assert Snapshot.of(events, Completion(end_activities=ends)).running.to_list() == ["a2", "a3"]


def test_an_end_activity_that_has_only_started_ends_nothing():
    events = casecast.read_log(EXPORTS / "lifecycle-end-activity-started.csv")
    running = Snapshot.of(events, Completion(end_activities="Close")).running
    assert running.to_list() == ["1147", "1148"]


def test_the_start_of_a_whole_case_dates_no_step(read):
    text = "case,activity,start,end\n1,A,2024-03-01,2024-03-13\n1,B,2024-03-01,\n"
    assert read(text).events[ACTIVITY].to_list() == ["A", "B"]


def test_equal_rows_stay_within_an_export_and_count_once_across_two(read):
    export = "case,activity,time\n1,A,2024-03-13\n1,A,2024-03-13\n"
    log = read(export + export + "1,B,2024-03-14\n")
    assert traces(log.events) == {"1": "A, A, B"}
    assert "Kept 1 row equal to an earlier one" in " ".join(log.notes)
    assert casecast.read_log(EXPORTS / "overlapping-exports.csv").height == 5


@pytest.fixture
def files(tmp_path):
    def files(*texts):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text.replace("|", "\n"))
        return paths

    return files


def test_several_files_make_one_log_in_which_the_later_has_the_last_word(files):
    paths = files(
        "case,activity,start,end,user|1,A,2024-03-12,2024-03-13,7|1,B,2024-03-14,,7|",
        "Case,Activity,start,end|",
        "User;Case;Activity;Start;End;team|7.0;1;B;2024-03-14;2024-03-15;x|",
    )
    events = casecast.read_log(paths)
    assert events.select(ACTIVITY, pl.col(TIME).dt.day(), "user", "team").rows() == [
        ("A", 13, "7", None),
        ("B", 15, "7", "x"),
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("case,activity,time|2,A,2024-03-14|2,B,soon|", "line 3 of .*1.csv"),
        ("case,activity,when|2,A,2024-03-14|", "1.csv has nothing in 'time'"),
        ("Case ID,activity,time|2,A,2024-03-14|", "0.csv has nothing in 'Case ID'"),
        ("Your session has expired|", "1.csv. It holds no events"),
    ],
)
def test_a_fault_in_one_of_several_files_names_that_file(files, second, message):
    with pytest.raises(CasecastError, match=message):
        casecast.read_log(files("case,activity,time|1,A,2024-03-13|", second))


def test_tied_events_keep_their_order_in_files_that_overlap_or_are_upside_down(files):
    paths = files(
        "case,activity,time|1,Pay,2024-03-14|1,Check,2024-03-13|1,Open,2024-03-13|",
        "case,activity,time|1.0,Open,2024-03-13|1.0,Close,2024-03-15|",
    )
    assert traces(casecast.read_log(paths)) == {"1": "Open, Check, Pay, Close"}


def test_files_that_spell_dates_differently_are_refused(files):
    paths = files("case,activity,time|1,A,03/04/2024|", "case,activity,time|2,A,13.03.2024|")
    with pytest.raises(CasecastError, match="spell their dates differently"):
        casecast.read_log(paths)


@pytest.mark.parametrize("keys", [("EV10", "EV8"), ('"1,000"', "9"), (2**60 + 1, 2**60), (0.5, -1)])
def test_a_sorting_column_is_read_as_people_count(read, keys):
    log = read("case,activity,n\n1,B,{}\n1,A,{}\n".format(*keys), sorting="n")
    assert traces(log.events) == {"1": "A, B"}


def test_a_date_that_a_frame_stores_as_midnight_keeps_its_place_but_a_real_midnight_stays():
    events = pl.read_csv(EXPORTS / "date-only-among-times.csv").with_columns(
        pl.col("timestamp").str.replace(r"^(.{10})$", "$1 00:00").str.to_datetime()
    )
    assert traces(casecast.read_log(events))["1"].startswith("Order received")
    assert traces(casecast.read_log(events[[2, 0, 1]]))["1"].startswith("Order confirmed")


@pytest.mark.parametrize("names", ["EVENTTIME,END_TIME", "start,end", "Timestamp,End Time"])
def test_a_start_is_found_beside_an_end_and_a_placeholder_is_none(read, names):
    rows = "1,A,2024-03-12,2024-03-13\n1,B,1900-01-01,1900-01-01\n1,C,2024-03-15,9999-12-31\n"
    assert read(f"case,activity,{names}\n{rows}").events[TIME].dt.day().to_list() == [13, 13, 15]


def test_ids_that_would_merge_when_joined_are_refused(refusal):
    assert "two cases" in refusal("a,b,activity\n1+2,3,A\n1,2+3,A\n", case=["a", "b"])


def test_a_placeholder_is_no_milestone_and_a_model_remembers_the_columns(read):
    text = "case,In,Out\n1,2024-03-13,9999-12-31\n2,2024-03-13,2024-03-14\n3,,\n"
    log = read(text, milestones=["in", "out"])
    assert traces(log.events) == {"1": "In", "2": "In, Out"}
    assert read(text, layout=log.layout).events.equals(log.events)


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


CSV = "case,activity,agent.team,sum\n007,A,x,1.5\n007,B,,2\n"
RECORDS = [
    {"case": "007", "activity": "A", "agent": {"team": "x"}, "sum": 1.5, "tags": ["a"]},
    {"case": "007", "activity": "B", "agent": {"team": None}, "sum": 2},
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS, indent=1),
        json.dumps({"count": 2, "result": RECORDS}),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
        zipped({"export/log.csv": CSV, "README.txt": "", "__MACOSX/._log.csv": ""}),
        zipped({"log.csv.gz": gzip.compress(CSV.encode())}),
    ],
    ids=["list", "wrapped", "lines", "zip", "zipped gzip"],
)
def test_json_and_zip_give_what_the_csv_does(read, content):
    assert read(content).events.equals(read(CSV).events)


def test_a_zipped_csv_is_read(read):
    with zipfile.ZipFile(EXPORTS / "zipped-csv.zip") as archive:
        unpacked = read(archive.read("lifecycle.csv")).events
    assert casecast.read_log(EXPORTS / "zipped-csv.zip").equals(unpacked)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(RECORDS, indent=1)[:-20], "ends early at line"),
        ('[{"case": 1}, 2]', "'2' where an event should be"),
        (json.dumps({"open": RECORDS, "closed": RECORDS}), "several lists"),
        ('{"errors": [], "message": "Unauthorized"}', "The columns are 'message'"),
        (zipped({"2023.txt": CSV, "2024.csv": CSV}), "'2023.txt', '2024.csv'"),
        ('{"a":' * 100_000, "nested too deeply"),
        (zipped({"cases.csv": CSV, "events.csv": CSV}), "'cases.csv', 'events.csv'"),
    ],
    ids=["cut", "no record", "two lists", "no list", "text", "deep", "two logs"],
)
def test_faulty_json_or_zip_is_refused(refusal, content, message):
    assert message in refusal(content)


XES = """<log><classifier name="Both" keys="concept:name 'the stage'"/><trace>
<event><string key="concept:name" value="A"/><string key="the stage" value="x"/>
<date key="time:timestamp" value="2024-03-13T24:00:00+01:00"/><string key="code" value="1e5"/>
<float key="sum" value="1e5"/><boolean key="paid" value="1"/></event>
<event><string key="concept:name" value="B"/>
<date key="time:timestamp" value="2024-03-14T09:00:00Z"/>
<float key="sum" value="1."/><boolean key="paid" value="0"/></event></trace></log>"""


@pytest.mark.parametrize("reader", ["builtin", "pm4py"])
def test_xes_values_are_read_as_its_standard_spells_them(read, reader):
    log = read(XES, reader=reader)
    assert log.events["sum", "paid", "code"].rows() == [(1e5, "true", "1e5"), (1, "false", None)]
    assert f"{log.events[TIME][0]:%F %R}" == "2024-03-13 23:00"
    assert "classifier of 'concept:name', 'the stage'" in " ".join(log.notes)
