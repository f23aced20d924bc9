import gzip
from datetime import UTC, datetime

import pytest
from polars.testing import assert_frame_equal

from casecast.logs import limits
from casecast.logs.formats import xes
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, TIME


def string(key, value, tag="string"):
    return f'<{tag} key="{key}" value="{value}"/>'


def event(activity, *attributes, time=None):
    date = string(TIME, time, "date") if time else ""
    return f"<event>{string(ACTIVITY, activity)}{date}{''.join(attributes)}</event>"


def trace(name, *content):
    return f"<trace>{string(ACTIVITY, name) if name else ''}{''.join(content)}</trace>"


def log(*content):
    return "<log>\n" + "\n".join(content) + "\n</log>"


@pytest.fixture(params=["builtin", "pm4py"])
def read_xes(read, request):
    return lambda xml: read(xml, "log.xes", request.param)


def test_traces_that_are_unnamed_or_share_a_name_stay_separate_cases(read_xes):
    names = ["x", "x", None, "x (2)", None]
    read = read_xes(log(trace("empty"), *(trace(name, event("A")) for name in names)))
    assert read.events[CASE].to_list() == ["x", "x (3)", "trace 4", "x (2)", "trace 6"]
    assert "Skipped 1 trace without events." in read.notes


def test_attributes_of_a_trace_reach_its_events_even_when_they_come_last(read_xes):
    events = read_xes(log(trace("1", event("A"), event("B"), string("amount", "20")))).events
    assert events["case:amount"].to_list() == [20, 20]


def test_children_lists_and_globals_are_not_taken_for_attributes(read_xes):
    nested = f'<string key="note" value="outer">{string(ACTIVITY, "inner")}</string>'
    listed = f'<list key="items"><values>{string("note", "item")}</values></list>'
    placeholder = f'<global scope="event">{string("note", "__INVALID__")}</global>'
    read = read_xes(log(placeholder, trace("1", event("A", nested, listed), event("B"))))
    assert read.events.drop(CASE, TIME, OFFSET).rows() == [("A", "outer"), ("B", None)]
    assert "Skipped the lists and containers 'items'." in read.notes


def test_mixed_types_become_numbers_if_all_are_and_text_otherwise(read_xes):
    first = event("A", string("n", "1", "int"), string("m", "1", "int"))
    second = event("B", string("n", "2.5", "float"), string("m", "high"))
    events = read_xes(log(trace("1", first, second))).events
    assert events["n", "m"].rows() == [(1.0, "1"), (2.5, "high")]


def test_offsets_are_kept_beside_the_instants(read_xes):
    times = ["2024-03-01T09:00:00+01:00", "2024-03-01T04:00:00.5-0500"]
    events = read_xes(log(trace("1", *(event("A", time=time) for time in times)))).events
    assert events[TIME, OFFSET].rows() == [
        (datetime(2024, 3, 1, 8, tzinfo=UTC), 3600),
        (datetime(2024, 3, 1, 9, 0, 0, 500_000, tzinfo=UTC), -18_000),
    ]


def test_an_event_without_a_time_keeps_its_place(read_xes):
    events = [event("A"), event("B", time="2024-03-01T09:00:00Z"), event("C")]
    events += [event("D", time="2024-03-02T09:00:00Z")]
    read = read_xes(log(trace("1", *events), trace("2", event("Z"), event("Y"))))
    assert read.events[ACTIVITY].to_list() == list("ABCDZY")
    assert read.events[TIME].dt.day().to_list() == [1, 1, 1, 2, None, None]
    assert "2 events without a time" in " ".join(read.notes)


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-16", "windows-1252"])
def test_the_declared_encoding_is_used(read_xes, encoding):
    xml = f'<?xml version="1.0" encoding="{encoding}"?>' + log(trace("1", event("Décision")))
    assert read_xes(xml.encode(encoding)).events[ACTIVITY].item() == "Décision"


def test_a_namespace_prefix_changes_nothing(read_xes):
    xml = log(trace("1", event("A", string("who", "Mia")), event("B")))
    prefixed = xml.replace("<", "<x:").replace("<x:/", "</x:")
    prefixed = prefixed.replace("<x:log>", '<x:log xmlns:x="http://www.xes-standard.org/">')
    assert_frame_equal(read_xes(prefixed).events, read_xes(xml).events)


def test_traces_that_span_chunks_are_read_whole(read, monkeypatch):
    events = [event("A"), event("B", string("n", 1), string("n", 2))] * 3
    xml = log(trace(None, *events), trace("2", *events, string("size", 9)), trace("3", event("C")))
    monkeypatch.setattr(xes, "CHUNK_BYTES", 100)
    monkeypatch.setattr(xes, "BATCH_EVENTS", 4)
    assert read(xml, "log.xes").events[CASE, ACTIVITY, "case:size", "n"].rows() == [
        *[("trace 1", "A", None, None), ("trace 1", "B", None, 2)] * 3,
        *[("2", "A", 9, None), ("2", "B", 9, 2)] * 3,
        ("3", "C", None, None),
    ]


def test_events_outside_any_trace_are_skipped_aloud(read):
    read = read(log(trace("1", event("A")), event("B")), "log.xes")
    assert read.events[ACTIVITY].to_list() == ["A"]
    assert "Skipped 1 event outside any trace." in read.notes


def test_the_pm4py_reader_takes_its_values_from_pm4py(read):
    xml = log(trace("1", event("A", string("code", "007", "int"))))
    assert read(xml, "log.xes").events["code"].item() == "007"
    assert read(xml, "log.xes", "pm4py").events["code"].item() == "7"


def test_gzip_is_told_by_content_and_not_by_name(read):
    xml = log(trace("1", event("A"))).encode()
    assert read(gzip.compress(xml), "a.xes").events.equals(read(xml, "b.xes.gz").events)


@pytest.mark.parametrize("reader", ["builtin", "pm4py"])
def test_no_entity_is_expanded_or_fetched(refusal, tmp_path, reader):
    (tmp_path / "secret").write_text("secret")
    for definition in ('"text"', f'SYSTEM "{(tmp_path / "secret").as_uri()}"'):
        xml = f"<!DOCTYPE log [<!ENTITY e {definition}>]>" + log(trace("1", event("&e;")))
        assert "DOCTYPE" in refusal(xml, "log.xes", reader)


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (log(trace("1")), "holds no events"),
        (log(trace("1", event("A"), "\n<event/>")), "no activity in 'concept:name' at line 3"),
        (log(trace("1", event("A", event("B")))), "'event' element is out of place"),
        (log(trace("1", event("A & B"))), "XML is broken at line 2"),
        (log(trace("1", event("A"))) * 2, "junk after document"),
        ("<pnml><net/></pnml>", "starts with 'pnml'"),
        ('<?xml version="1.0" encoding="klingon"?><log/>', "declared encoding"),
        ("<log>" + "<list>" * limits.NESTING, "nested more than 100 deep"),
        (log(trace("1", event("A" * (limits.VALUE_LENGTH + 1)))), "longer than 1,000,000"),
        ("<log><!--" + "x" * 2 * limits.RECORD_LENGTH, "longer than 8,000,000"),
        (log(trace("1", event("A", *(string(n, 1) for n in range(2001))))), "2,000 columns"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_file_is_refused_by_its_fault(refusal, xml, message):
    assert message in refusal(xml, "log.xes")


def test_a_file_that_unpacks_without_end_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 2**20)
    assert "400 times its size" in refusal(gzip.compress(b"<log>" + b" " * 2**23), "log.xes.gz")


def test_an_attribute_that_a_later_case_lacks_is_missing_and_keeps_its_type(read):
    trained = read(log(trace("1", event("A", string("cost", 5), string("who", "Mia")))), "log.xes")
    later = read(log(trace("2", event("A", string("who", "")))), "log.xes", layout=trained.layout)
    assert later.events.schema == trained.events.schema
    assert later.events["cost", "who"].row(0) == (None, None)
