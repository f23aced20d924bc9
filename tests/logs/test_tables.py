import gzip
import io
from datetime import UTC, date, datetime, time

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from casecast.errors import CasecastError
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, TIME
from casecast.settings import Reading

NOON = datetime(2024, 3, 13, 12, tzinfo=UTC)


def with_column(name, values, separator=","):
    rows = [
        ["case", "activity", "time", name],
        *(["1", "A", "2024-03-13", f'"{value}"'] for value in values),
    ]
    return "".join(separator.join(row) + "\n" for row in rows)


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items():
                sheet.write_row(number - 1, 0, row)
    return content.getvalue()


@pytest.mark.parametrize(
    "header",
    [
        "case:concept:name,concept:name,time:timestamp",
        "Case ID,Activity,Complete Timestamp",
        "_CASE_KEY,ACTIVITY_EN,EVENTTIME",
        "case_id,activity_id,timestamp",
        "CaseID, activity name ,DATE TIME",
        "Case,Activity,Zeitpunkt",
    ],
)
@pytest.mark.parametrize("separator", ",;\t|")
def test_usual_headers_and_separators_need_no_setting(read, header, separator):
    text = f"{header}\n1,A,2024-03-13 12:00\n".replace(",", separator)
    assert read(text).events.rows() == [("1", "A", NOON, 0)]


def test_of_a_start_and_a_completion_the_completion_is_the_time(read):
    text = "case,activity,Start Time,End Time\n1,A,13/03/2024 11:00,13/03/2024 12:00\n"
    assert read(text).events[TIME, "Start Time"].row(0) == (NOON, NOON.replace(hour=11))


def test_the_header_is_found_below_a_title_by_the_names_given(read):
    text = "sep=;\nReport; March\n\nNr;Stap;Wie\n1;A;Mia\n\n;;\nNr;Stap;Wie\n1;B;Noor\n"
    events = read(text, case="nr", activity="Stap").events
    assert events[ACTIVITY, "Wie"].rows() == [("A", "Mia"), ("B", "Noor")]


def test_repeated_and_missing_column_names_are_numbered(read):
    events = read("case,activity,note,note,,\n1,A,x,y,z,\n").events
    assert events[:, 4:].to_dicts() == [{"column 5": "z", "note": "x", "note (2)": "y"}]


def test_columns_named_like_patterns_are_only_names(read):
    events = read("case,activity,*,^a.*$,a\n1,A,x,y,z\n").events
    assert sorted(events.row(0)[4:]) == ["x", "y", "z"]


def test_a_joined_activity_keeps_its_other_parts_as_attributes(read):
    text = "case,concept:name,lifecycle:transition\n1,A,start\n1,A,\n"
    events = read(text, activity=[ACTIVITY, "lifecycle:transition"]).events
    assert events[ACTIVITY, "lifecycle:transition"].rows() == [("A+start", "start"), ("A", None)]


def test_an_activity_is_never_taken_for_the_finished_token(read):
    assert read(f"case,activity\n1,{END}\n").events[ACTIVITY].item() == "[END] (activity)"


def test_text_that_looks_the_same_is_the_same(read):
    events = read("case,activity\n1,Caf\u00e9 au\n 1 ,Cafe\u0301\u00a0au\n").events
    assert events.n_unique() == 1


@pytest.mark.parametrize(
    ("days", "expected"),
    [([1, 2, 2, 3], "ABCD"), ([3, 2, 2, 1], "DCBA"), ([2, 2, 1, 3], "CABD"), ([""] * 4, "ABCD")],
)
def test_ties_keep_file_order_unless_the_newest_come_first(read, days, expected):
    rows = (f"1,{a},{d and f'2024-03-0{d}'}\n" for a, d in zip("ABCD", days, strict=True))
    assert "".join(read("case,activity,time\n" + "".join(rows)).events[ACTIVITY]) == expected


@pytest.mark.parametrize(
    ("values", "separator", "expected"),
    [
        (["1.5", "-2", "1e-05", "NA", "#DIV/0!"], ",", [1.5, -2, 1e-5, None, None]),
        (["1,5", "1.234,5", "1.234"], ";", [1.5, 1234.5, 1234]),
        (["1,234.5", "1,234"], ",", [1234.5, 1234]),
        (["1 234,5"], ";", [1234.5]),
        (["1.234"], ",", [1.234]),
        (["007", "7"], ",", ["007", "7"]),
        (["12345678901234567"], ",", ["12345678901234567"]),
        (["NA", "EU", ""], ",", ["NA", "EU", None]),
        (["TRUE", "False"], ",", ["true", "false"]),
        (["13.03.2024 12:00"], ",", [NOON]),
    ],
)
def test_attributes_are_typed_by_their_values(read, values, separator, expected):
    assert read(with_column("x", values, separator)).events["x"].to_list() == expected


@pytest.mark.parametrize("name", ["org:resource", "Resource", "CustomerID", "zip_code"])
def test_numbers_that_name_things_stay_text(read, name):
    assert read(with_column(name, [112])).events[name].item() == "112"


def test_a_mark_that_can_be_read_both_ways_needs_the_setting(read, refusal):
    text = with_column("x", ["5", "1,234"])
    assert "'1,234' of 'x' at line 3" in refusal(text)
    assert "--decimal" in refusal(with_column("x", ["1.234"], ";"))
    assert read(text, decimal=",").events["x"][1] == 1.234
    assert read(text, decimal=".").events["x"][1] == 1234


def test_a_stray_word_among_numbers_is_pointed_out(read):
    assert "'about 5'" in " ".join(read(with_column("x", [*range(20), "about 5"])).notes)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(read, refusal, encoding):
    content = "case,activity\r\n1,Décision\r\n".encode(encoding)
    assert "`encoding` (--encoding)" in refusal(content)
    assert read(content, encoding=encoding).events[ACTIVITY].item() == "Décision"


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("", {}, "the file is empty"),
        ("case,activity\n", {}, "no events"),
        ('case,activity\n1,"A\nB"\n,C\n', {}, "no case id in 'case' at line 4"),
        ("case,activity,who\n1,A,Mia\n1,A", {}, "ends early, in the middle of line 3"),
        ('case,activity\n1,A\n1,"B\n1,C\n', {}, "quote in the row at line 3"),
        ("case,activity\n1,Check, then sign\n", {}, "Line 2 has 3 cells"),
        ("case,activity\n1.23457E+11,A\n", {}, "rounded by a spreadsheet"),
        ("case id,case_id,activity\n1,2,A\n", {}, "Choose one with `case`"),
        ("case,activity,von,bis\n1,A,2024-03-01,2024-03-02\n", {}, "Choose one with `time`"),
        ("case,activity\n1,A\n", {"case": "cases"}, "Did you mean 'case'?"),
        ("case,activity\n1,A\n", {"case": "activity"}, "both the case and the activity"),
        ("case,activity\n1,A\n", {"encoding": "rot13"}, "'rot13' is unknown"),
        ("case,activity\n" + "".join(f"1,e{n}\n" for n in range(200)), {}, "likely an id"),
        ("case,activity\n" + "".join(f"1,e{n // 3}\n" for n in range(15_003)), {}, "5,000"),
        (gzip.compress(b"case,activity\n1,A\n")[:-3], {}, "ends early"),
        (b"PAR1 and no more", {}, "Parquet file is damaged"),
        (b"PK\x03\x04 and no more", {}, "damaged, ends early"),
        (b"\xd0\xcf\x11\xe0", {}, "Save it as xlsx"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_faulty_table_is_refused_by_its_fault(refusal, content, settings, message):
    assert message in refusal(content, **settings)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CasecastError, match=r"absent\.csv\. There is no such file"):
        read_log(tmp_path / "absent.csv")


def test_a_workbook_is_read_from_the_sheet_that_holds_the_log(read):
    rows = {1: ["Claims"], 3: ["Case", "Activity", "Date", "Time"]}
    rows |= {4: [7, "A", date(2024, 3, 13), time(12)], 5: ["007", "B", date(2024, 3, 13), time(13)]}
    log = read(workbook(About={1: ["Made", "by", "hand"]}, Log=rows), "log.xlsx")
    assert log.events[:, :3].rows() == [("7", "A", NOON), ("007", "B", NOON.replace(hour=13))]


def test_a_fault_in_a_workbook_is_given_its_row(refusal):
    rows = {3: ["Case", "Activity"], 4: [1, "A"], 6: [None, "B"]}
    assert "at row 6" in refusal(workbook(Log=rows), "log.xlsx")


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(refusal):
    rows = {1: ["Case", "Activity"], 1_000_000: [None] * 16_000 + ["x"]}
    assert "stray cell" in refusal(workbook(Log=rows), "log.xlsx")


def test_a_pandas_frame_keeps_its_ids_offsets_and_gaps():
    frame = pd.DataFrame(
        {
            "case": [7.0, 7.0],
            "activity": pd.Categorical(["A", "B"]),
            "time": pd.to_datetime([NOON, NOON]).tz_convert("Asia/Kolkata"),
            "count": pd.array([1, None], "Int64"),
            "mixed": [1, "high"],
        }
    )
    assert read_log(frame.set_index("case")).events.rows() == [
        ("7", "A", NOON, 19_800, 1.0, "1"),
        ("7", "B", NOON, 19_800, None, "high"),
    ]


def test_a_polars_frame_keeps_its_offsets_and_skips_nested_columns():
    frame = pl.DataFrame({"case": [1], "activity": ["A"], "time": [NOON], "items": [[1, 2]]})
    log = read_log(frame.with_columns(pl.col("time").dt.convert_time_zone("Europe/Amsterdam")))
    assert log.events.rows() == [("1", "A", NOON, 3600)]
    assert "'items'" in log.notes[0]


class TestLayout:
    TRAINING = (
        "Nr;Step;Phase;When;level;cost;(case) size\n"
        "1;A;start;13/03/2024 12:00;high;1,5;3\n"
        "1;A;end;14/03/2024 12:00;2;2,5;3\n"
    )

    @pytest.fixture
    def trained(self, read):
        return read(self.TRAINING, case="Nr", activity=["Step", "Phase"], timezone="Europe/Oslo")

    def test_one_ambiguous_case_is_read_as_the_training_log_was(self, read, trained):
        text = "Nr;Step;Phase;When;level;cost;size\n9;A;start;01/02/2024 12:00;2;1,250;4\n"
        assert read(text, layout=trained.layout).events.rows() == [
            ("9", "A+start", datetime(2024, 2, 1, 11, tzinfo=UTC), 3600, "start", "A", 4, 1.25, "2")
        ]

    def test_a_setting_overrules_it(self, read, trained):
        text = "Nr;Step;Phase;When\n9;A;start;01/02/2024\n"
        events = read(text, layout=trained.layout, time_format="%m/%d/%Y", timezone="UTC").events
        assert events[TIME].item() == datetime(2024, 1, 2, tzinfo=UTC)

    def test_a_value_of_another_type_is_missing_and_named(self, read, trained):
        log = read("Nr;Step;Phase;cost\n9;A;start;free\n", layout=trained.layout)
        assert log.events["cost"].item() is None
        assert "'free'" in log.notes[-1]

    def test_an_export_without_a_part_of_the_activity_is_refused(self, refusal, trained):
        assert "'Phase'" in refusal("Nr;Step;activity\n9;A;A\n", layout=trained.layout)

    @pytest.mark.parametrize("reading", [Reading(), Reading(case="Nr", activity=["Step", "Phase"])])
    def test_an_event_table_reads_back_unchanged(self, trained, reading):
        for events in (trained.events, trained.events.reverse()):
            assert read_log(events, reading, layout=trained.layout).events.equals(trained.events)

    def test_a_joined_activity_is_joined_once(self, read):
        text = "case,concept:name,phase\n1,A,start\n2,A,end\n"
        joined = read(text, activity=[ACTIVITY, "phase"])
        for events in (joined.events, read(text).events):
            assert read_log(events, layout=joined.layout).events.equals(joined.events)
        renamed = read(text.replace(ACTIVITY, "Activity"), layout=joined.layout)
        assert renamed.events[CASE, ACTIVITY, OFFSET].equals(joined.events[CASE, ACTIVITY, OFFSET])

    def test_it_is_saved_with_the_events_and_the_notes(self, trained, tmp_path):
        trained.save(tmp_path / "a [1]*.parquet")
        loaded = type(trained).load(tmp_path / "a [1]*.parquet")
        assert (loaded.layout, loaded.notes) == (trained.layout, trained.notes)
        assert loaded.events.equals(trained.events)
