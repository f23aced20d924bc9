import csv
import re
from datetime import UTC, datetime

import polars as pl
from polars.testing import assert_frame_equal

from casecast.logs.formats.export import write_csv, write_xes
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, TIME
from casecast.logs.simulate import simulate


def test_text_that_a_spreadsheet_would_run_gets_a_quote_before_it(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\uff1d1"]
    frame = pl.DataFrame({"=name": [*formulas, "a=b"], "number": -1.5})
    write_csv(frame.with_columns(category=pl.col("=name").cast(pl.Categorical)), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [
            ["'=name", "number", "category"],
            *([f"'{formula}", "-1.5", f"'{formula}"] for formula in formulas),
            ["a=b", "-1.5", "a=b"],
        ]


def test_xes_has_case_columns_on_traces_and_reads_back_the_same(tmp_path):
    time = datetime(2024, 3, 13, 12, tzinfo=UTC)
    events = pl.DataFrame(
        [("1", "<A>", time, 3600, 0.25, "a"), ("1", 'B & "C"', time, 3600, 0.25, None)],
        [CASE, ACTIVITY, TIME, OFFSET, "case:probability", "note"],
        orient="row",
    ).cast({OFFSET: pl.Int32})
    for name in ("log.xes", "log.xes.gz"):
        write_xes(events, tmp_path / name)
        assert_frame_equal(read_log(tmp_path / name).events, events)
    trace = (tmp_path / "log.xes").read_text("utf-8").partition("<event>")[0]
    assert '<float key="probability" value="0.25"' in trace


def test_written_xes_declares_the_extensions_that_it_uses(tmp_path):
    write_xes(simulate(5, 0), tmp_path / "log.xes")
    declared = re.findall(r'<extension [^>]*prefix="(\w+)"', (tmp_path / "log.xes").read_text())
    assert sorted(declared) == ["concept", "org", "time"]
