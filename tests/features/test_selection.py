import polars as pl
import pytest

from casecast.errors import CasecastError
from casecast.features.selection import Attributes, select_attributes
from casecast.logs.schema import ACTIVITY, CASE, STANDARD, TIME
from casecast.logs.simulate import simulate
from casecast.settings import Selection
from casecast.snapshots.snapshot import Snapshot

EVENTS = simulate(200, 0).select(STANDARD).filter(pl.col(TIME).rank("ordinal") <= 1000)
ROW = pl.int_range(pl.len())
STEP = ROW.over(CASE)
NEXT_TIME = pl.col(TIME).shift(-1).over(CASE)
CASE_PARITY = (pl.col(CASE).rle_id() % 2).cast(pl.String)


def verdict(column, **selection):
    events = EVENTS.with_columns(x=column)
    return select_attributes(Snapshot.of(events), Selection(**selection), 0.04).row(0, named=True)


@pytest.mark.parametrize(("common", "selected"), [(41, True), (40, False)])
def test_the_commonest_value_must_be_on_more_than_four_percent_of_all_events(common, selected):
    column = pl.when(common > ROW).then(-1).when(ROW % 2 == 0).then(ROW % 100).shuffle(0)
    row = verdict(column.cast(pl.String))
    assert (row["top_share"], row["values"]) == (common / 1000, 51)
    assert (row["selected"], row["usable"]) == (selected, True)


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (CASE_PARITY, "one value for a whole case"),
        (pl.when(ROW % 10 != 3).then(CASE_PARITY), "one value for a whole case"),
        (pl.when(STEP > 0).then(CASE_PARITY), "one value for a whole case"),
        (pl.when(STEP > 0, ROW % 10 != 3).then(CASE_PARITY), "one value for a whole case"),
        (pl.when(ROW % 200 == 3).then(pl.lit("x")).otherwise(CASE_PARITY), "whole case"),
        (pl.col(ACTIVITY).shift(-1).over(CASE).str.to_uppercase(), "Names the next activity"),
        ((NEXT_TIME - pl.col(TIME)).dt.total_seconds().sqrt(), "time to the next event"),
        (NEXT_TIME, "time to the next event"),
        ((pl.col(TIME) - pl.col(TIME).max().over(CASE)).dt.total_seconds() / 60, "time left"),
        (STEP.reverse().over(CASE).cast(pl.String), "events left"),
        (pl.col(ACTIVITY), "Repeats the activity"),
        (ROW.cast(pl.String), "an id or free text"),
        (ROW.cast(pl.Float64), "Numbers the events"),
        (pl.lit("x"), "same value on every event"),
        (pl.lit(None, pl.String), "Empty"),
    ],
)
def test_what_leaks_or_says_nothing_is_left_out_of_every_feature_set(column, reason):
    row = verdict(column)
    assert reason in row["reason"]
    assert (row["selected"], row["usable"], row["case"]) == (False, False, False)


@pytest.mark.parametrize(
    "column",
    [
        pl.when(STEP == 0).then(CASE_PARITY),
        pl.when(STEP == 1).then(CASE_PARITY),
        pl.when(STEP > 1).then(CASE_PARITY),
        pl.when(pl.col(CASE).rle_id() % 3 < STEP).then(CASE_PARITY),
        pl.col(ACTIVITY).shift(1).over(CASE),
        STEP.cast(pl.Float64),
        pl.col(TIME).shift(1).over(CASE),
    ],
    ids=[
        "at the start",
        "at the second event",
        "from the third event",
        "once assigned",
        "previous activity",
        "events so far",
        "start time",
    ],
)
def test_what_is_known_at_the_time_is_usable(column):
    assert verdict(column)["usable"]


def test_the_users_lists_overrule_the_rules():
    columns = {"leak": CASE_PARITY, "case:size": CASE_PARITY, "fair": (ROW % 2).cast(pl.String)}

    def chosen(**selection):
        events = EVENTS.with_columns(**columns)
        return Attributes.of(select_attributes(Snapshot.of(events), Selection(**selection), 0.04))

    assert chosen() == Attributes(["fair"], ["fair"], [])
    assert chosen(attributes=["leak"]) == Attributes(["leak"], ["leak"], [])
    listed = chosen(exclude=["Fair"], case_attributes=["size", "case:leak"])
    assert listed == Attributes([], [], ["leak", "case:size"])


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"exclude": ["xx"]}, "`exclude` names 'xx'.*Did you mean 'x'"),
        ({"attributes": ["x"], "exclude": ["x"]}, "both `attributes` and `exclude`"),
    ],
)
def test_a_wrong_list_is_refused(selection, message):
    with pytest.raises(CasecastError, match=message):
        verdict(CASE_PARITY, **selection)
