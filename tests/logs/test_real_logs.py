import csv
from functools import cache

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from casecast.errors import CasecastError
from casecast.features.selection import Attributes, select_attributes
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.settings import Completion, Reading, Selection
from casecast.snapshots.snapshot import Snapshot

BPIC12, BPIC13 = "BPI_Challenge_2012.xes.gz", "BPI_Challenge_2013_incidents.xes.gz"


@cache
def events_of(path):
    return read_log(path).events


def test_every_log_has_the_events_that_its_source_lists(real_logs):
    with (real_logs / "sources.tsv").open(encoding="utf-8") as file:
        sources = [r for r in csv.DictReader(file, delimiter="\t") if "sequences" not in r["file"]]
    for source in sources:
        path = real_logs / source["file"]
        if source["events"] == "0" or path.name == "xes_20.xes":
            with pytest.raises(CasecastError, match=r"holds no events|name for the activity"):
                read_log(path)
        else:
            assert events_of(path).height == int(source["events"]), path.name


def test_the_counts_are_those_of_the_papers_table_4(real_logs):
    bpic13 = read_log(real_logs / BPIC13, Reading(activity=[ACTIVITY, "lifecycle:transition"]))
    counts = [
        (events[CASE].n_unique(), events[ACTIVITY].n_unique(), events.height)
        for events in (events_of(real_logs / BPIC12), bpic13.events)
    ]
    assert counts == [(13_087, 24, 262_200), (7554, 13, 65_533)]


@pytest.mark.parametrize("name", ["Helpdesk", "Sepsis"])
def test_xes_and_csv_give_the_same_sequences(real_logs, name):
    xes, table = (events_of(real_logs / f"{name}.{kind}.gz") for kind in ("xes", "csv"))
    sequences = [dict(e.group_by(CASE).agg(ACTIVITY).iter_rows()) for e in (xes, table)]
    assert sequences[0] == sequences[1]


@pytest.mark.parametrize("name", [BPIC13, "Sepsis.xes.gz", "xes/apromore/Production2cases.xes"])
def test_pm4py_gives_the_same_table(real_logs, name):
    by_pm4py = read_log(real_logs / name, reader="pm4py").events
    assert_frame_equal(by_pm4py, events_of(real_logs / name))


@pytest.mark.parametrize("blanked", [0, 0.001, 0.1])
def test_discos_variant_columns_are_left_out_even_with_blanks(real_logs, blanked):
    events = events_of(real_logs / "Helpdesk.csv.gz")
    kept = pl.int_range(pl.len()).shuffle(0) >= blanked * events.height
    events = events.with_columns(pl.when(kept).then(pl.col("^Variant.*$")).name.keep())
    selection = Selection(case_attributes="auto")
    found = Attributes.of(select_attributes(Snapshot.of(events), selection, 0.04))
    assert "Resource" in found.usable
    assert not [name for name in found.usable + found.case if name.startswith("Variant")]


@pytest.mark.parametrize("name", ["Helpdesk.xes.gz", BPIC12, "Road_Traffic_Fines.xes.gz"])
@pytest.mark.parametrize("share", [0.25, 0.5, 0.75])
def test_the_running_cases_of_a_log_cut_at_a_date_are_found(real_logs, name, share):
    whole = events_of(real_logs / name)
    is_past = pl.col(TIME) <= whole[TIME].sort()[int(share * whole.height)]
    past = whole.filter(is_past)
    truth = set(past[CASE]) & set(whole.filter(~is_past)[CASE])
    found = set(Snapshot.of(past).running)
    precision, recall = len(found & truth) / len(found), len(found & truth) / len(truth)
    print(f"{name}, cut after {share:.0%}: precision {precision:.1%}, recall {recall:.1%}")
    assert min(precision, recall) >= 0.9


def test_steps_that_trail_an_end_reopen_no_loan_application(real_logs):
    events = events_of(real_logs / "BPI_Challenge_2012.xes.gz")
    ends = ["A_DECLINED", "A_CANCELLED", "A_ACTIVATED"]
    without_end = set(events[CASE]) - set(events.filter(pl.col(ACTIVITY).is_in(ends))[CASE])
    assert set(Snapshot.of(events, Completion(end_activities=ends)).running) == without_end
