"""A log reads back the same from every format, and a cut XES file never reads."""

import csv
import gzip
import io
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from xml.sax.saxutils import quoteattr

import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from casecast.errors import CasecastError
from casecast.features.selection import select_attributes
from casecast.logs.formats.xes import read_xes
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, TIME
from casecast.logs.simulate import simulate
from casecast.settings import Selection
from casecast.snapshots.snapshot import Snapshot

awkward = st.sampled_from(["NA", "007", "7", "null", "=1+1", "1,5"])
words = st.text("aé中 ,;\t\"'<&\n|", max_size=6).map(lambda text: f"x{text}x")
steps = st.tuples(
    awkward | words,
    st.sampled_from([0, 0, 1, 3600, 10**6]),
    st.none() | st.integers(-(10**6), 10**6).map(lambda cents: cents / 100),
    st.none() | words,
)


@st.composite
def logs(draw):
    rows, start = [], datetime(2024, 3, 1, tzinfo=UTC)
    cases = draw(st.dictionaries(awkward | words, st.lists(steps, min_size=1, max_size=4)))
    for case, events in {"first": [("A", 0, 0.5, "a")], **cases}.items():
        time = start = start + timedelta(minutes=1)
        for activity, wait, amount, note in events[:1] + events:
            rows.append((case, activity, time, 0, amount, note))
            time += timedelta(seconds=wait)
    events = pl.DataFrame(rows, [CASE, ACTIVITY, TIME, OFFSET, "amount", "note"], orient="row")
    return events.cast({OFFSET: pl.Int32})


def as_xes(events):
    xml = ["<log>"]
    for (case,), trace in events.drop(OFFSET).group_by(CASE, maintain_order=True):
        xml += [f'<trace><string key="concept:name" value={quoteattr(case)}/>']
        for event in trace.drop(CASE).iter_rows(named=True):
            event[TIME] = event[TIME].isoformat()
            values = ((k, quoteattr(str(v))) for k, v in event.items() if v is not None)
            xml += ["<event>", *(f'<string key="{k}" value={v}/>' for k, v in values), "</event>"]
        xml += ["</trace>"]
    return "\n".join([*xml, "</log>"]).encode()


def as_text(events, separator=",", spell=datetime.isoformat, decimal=".", **dialect):
    def cell(value):
        if isinstance(value, float):
            return str(value).replace(".", decimal)
        return spell(value) if isinstance(value, datetime) else value

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, **dialect)
    writer.writerow(events.drop(OFFSET).columns)
    writer.writerows(map(cell, row) for row in events.drop(OFFSET).iter_rows())
    return text.getvalue().encode()


def as_workbook(events):
    content = io.BytesIO()
    options = {"strings_to_formulas": False, "remove_timezone": True}
    with xlsxwriter.Workbook(content, options | {"default_date_format": "m/d/yy"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([events.drop(OFFSET).columns, *events.drop(OFFSET).rows()]):
            sheet.write_row(number, 0, row)
    return content.getvalue()


def as_parquet(events):
    content = io.BytesIO()
    events.drop(OFFSET).write_parquet(content)
    return content.getvalue()


FORMATS = {
    "xes": as_xes,
    "xes.gz": lambda events: gzip.compress(as_xes(events)),
    "csv": as_text,
    "csv.gz": lambda events: gzip.compress(as_text(events, ";", decimal=",")),
    "tsv": lambda events: as_text(events, "\t"),
    "xlsx": as_workbook,
    "parquet": as_parquet,
}
SAVED_AGAIN = {
    "american": lambda events: as_text(events, spell=lambda t: f"{t:%m/%d/%y %I:%M:%S %p}"),
    "european": lambda events: as_text(events, ";", lambda t: f"{t:%d.%m.%Y %H:%M:%S}", ","),
    "epoch": lambda events: as_text(events, spell=lambda t: int(t.timestamp() * 1000)),
    "quoted": lambda events: b"\xef\xbb\xbf" + as_text(events, quoting=csv.QUOTE_ALL),
    "titled": lambda events: b"Claims\r\n\r\n" + as_text(events) + b",,,,,,,\r\n",
    "newest first": lambda events: as_text(events.sort(TIME).reverse()),
    "shuffled": lambda events: as_text(events.sample(fraction=1, shuffle=True, seed=0)),
    "other columns first": lambda events: as_text(events[events.columns[::-1]]),
}
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("suffix", FORMATS)
@reusing_fixtures
@given(events=logs())
def test_a_random_log_reads_back_the_same_from_a_file(read, suffix, events):
    assert_frame_equal(read(FORMATS[suffix](events), f"log.{suffix}").events, events)


@given(logs())
def test_a_random_log_reads_back_the_same_from_a_frame(events):
    for frame in (events, events.drop(OFFSET), events.drop(OFFSET).to_pandas()):
        assert_frame_equal(read_log(frame).events, events)


@settings(max_examples=3)
@given(logs())
def test_xes_that_is_cut_at_any_byte_is_refused(events):
    xml = as_xes(events.head(4))
    for size in range(len(xml)):
        with pytest.raises(CasecastError, match="ends early"):
            read_xes(io.BytesIO(xml[:size]))


def test_gzipped_xes_that_is_cut_at_any_byte_is_refused(refusal):
    packed = gzip.compress(as_xes(simulate(1, 0).head(2)))
    assert all("ends early" in refusal(packed[:size]) for size in range(2, len(packed)))


@pytest.fixture(scope="module")
def demo():
    return read_log(Path(__file__).parents[2] / "resources" / "demo.xes.gz").events


@pytest.mark.parametrize("way", [*FORMATS, *SAVED_AGAIN])
def test_the_demo_log_saved_again_gives_the_same_events_and_selection(read, demo, way):
    events = read((FORMATS | SAVED_AGAIN)[way](demo), "log").events
    assert_frame_equal(events, demo)
    selected = [
        select_attributes(Snapshot.of(table), Selection(), 0.04) for table in (events, demo)
    ]
    assert_frame_equal(*selected)


def test_other_offsets_give_the_same_instants(read, demo):
    india = timezone(timedelta(hours=5.5))
    events = read(as_text(demo, spell=lambda time: time.astimezone(india).isoformat())).events
    assert_frame_equal(events.drop(OFFSET), demo.drop(OFFSET))


def test_pm4py_takes_the_event_table_and_gives_back_the_same(demo):
    import pm4py

    formatted = pm4py.format_dataframe(demo.drop(OFFSET).to_pandas())
    assert_frame_equal(read_log(formatted).events, demo)
    assert pm4py.get_start_activities(demo.to_pandas()) == {"Register claim": 800}


def test_an_event_table_saved_as_csv_keeps_its_offsets(read, demo):
    events = demo.with_columns(pl.lit(3600, pl.Int32).alias(OFFSET))
    assert_frame_equal(read(events.write_csv()).events, events)


@pytest.mark.parametrize("suffix", ["xes", "csv"])
def test_a_file_of_many_batches_reads_like_one_of_one(read, demo, monkeypatch, suffix):
    monkeypatch.setattr("casecast.logs.formats.xes.BATCH_EVENTS", 150)
    monkeypatch.setattr("casecast.logs.formats.delimited._BATCH_CELLS", 1500)
    events = demo.head(1000).with_columns(zone=pl.when(pl.row_index() > 700).then(pl.lit("late")))
    assert_frame_equal(read(FORMATS[suffix](events)).events, events)
