"""Leaks and honest columns in a simulated export, where the truth about each is known."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from casecast.features.selection import CANDIDATE, Attributes, select_attributes
from casecast.logs.schema import ACTIVITY, CASE, OFFSET, TIME
from casecast.settings import Completion, Selection
from casecast.snapshots.snapshot import Snapshot

NOW = datetime(2024, 7, 1, tzinfo=UTC)


def export_of(wait):
    """A quarter of the cases are `slow`, and take ten times as long over each step."""
    random, rows = np.random.default_rng(0), []
    for case in range(1500):
        time, slow = NOW - timedelta(days=random.uniform(0, 200)), random.random() < 0.25
        verdict = str(random.choice(["Approve", "Reject"]))
        for activity in ["Open", *["Check"] * random.integers(1, 4), verdict, "Close"]:
            rows.append((str(case), activity, time, 0, slow, verdict, random.random()))
            time += timedelta(days=wait(random) * (10 if slow else 1))
    columns = [CASE, ACTIVITY, TIME, OFFSET, "slow", "verdict", "luck"]
    return pl.DataFrame(rows, columns, orient="row").filter(pl.col(TIME) <= NOW)


EXPORTS = {
    "random waits": export_of(lambda random: random.exponential(1)),
    "fixed waits": export_of(lambda random: 1),
}
STEP, LUCK = pl.int_range(pl.len()).over(CASE), pl.col("luck")
CASE_LUCK = LUCK.first().over(CASE)
CLOSED = (pl.col(ACTIVITY) == "Close").any().over(CASE)
LEFT_AT = pl.col(TIME).shift(-1).over(CASE)
LEFT = LEFT_AT.is_not_null()
TEAM = pl.format("T{}", (LUCK * 6).cast(int))
DAY = pl.col(TIME).dt.ordinal_day()
PRIORITY = pl.col("slow").cast(str)

LEAKS = {
    "closing code on some": pl.when(CLOSED, CASE_LUCK < 0.4).then("verdict"),
    "closing code with a default": pl.when(CLOSED).then("verdict").otherwise(pl.lit("None")),
    "owner overwritten at closing": pl.when(CLOSED).then("verdict").otherwise(TEAM),
    "code on the second row alone": pl.when(CLOSED, STEP == 1).then("verdict"),
    "rating, 0 until given": pl.when(CLOSED).then((CASE_LUCK * 5).ceil()).otherwise(0.0),
    "total cost, with noise": (100 * LUCK + 50).sum().over(CASE) + 20 * LUCK,
    "next team, or the same": pl.format("T{}", (STEP + (CASE_LUCK * 6).cast(int) + LEFT) % 6),
    "valid until, or 2099": LEFT_AT.dt.truncate("1w").fill_null(datetime(2099, 1, 1, tzinfo=UTC)),
    "breached, once known": ((LEFT_AT - pl.col(TIME)).dt.total_hours() > 48 * LUCK).cast(str),
    "reason for leaving one step": pl.when(pl.col(ACTIVITY) == "Check", LEFT).then(TEAM),
    "variant": pl.col(ACTIVITY).str.join(">").over(CASE),
    "anonymised once rejected": pl.when(CLOSED, verdict="Reject").then(pl.lit("x")).otherwise(TEAM),
    "whole days in status so far": (LEFT_AT.fill_null(NOW) - pl.col(TIME)).dt.total_days() * 1.0,
}
HONEST = {
    "a cause of slowness": pl.when(STEP > 1).then(PRIORITY),
    "a slow team": pl.when("slow").then(TEAM + "s").otherwise(TEAM),
    "a number that slows": LUCK + 3 * pl.col("slow"),
    "prices that rise each month": pl.col(TIME).dt.month() + STEP / 100,
    "a team that is new": pl.when(DAY > 170, LUCK < 0.5).then(pl.lit("new")).otherwise(TEAM),
    "cost so far": (100 * LUCK).cum_sum().over(CASE),
    "a due date": pl.col(TIME) + pl.duration(hours=(LUCK * 99).cast(int)),
    "noise": TEAM,
}


def verdicts(export, columns, ends=None, **selection):
    events = export.with_columns(**columns).drop("slow", "verdict", "luck")
    snapshot = Snapshot.of(events, Completion(end_activities=ends))
    return select_attributes(snapshot, Selection(**selection), 0.04)


@pytest.mark.parametrize("ends", [None, ["Close"]])
@pytest.mark.parametrize("waits", EXPORTS)
def test_every_leak_is_caught_and_every_honest_column_kept(waits, ends):
    columns = LEAKS | HONEST | {"slow from the start": PRIORITY}
    found = Attributes.of(verdicts(EXPORTS[waits], columns, ends, case_attributes="auto"))
    assert {*found.usable, *found.case} == {*HONEST, "slow from the start"}


def test_a_constant_column_stays_out_unless_it_has_a_history():
    raised = (pl.col("slow") & ~((CASE_LUCK < 0.06) & (STEP > 1))).cast(str)
    mistyped = pl.when(LUCK < 0.005).then(PRIORITY + "e").otherwise(PRIORITY)
    columns = {"constant": PRIORITY, "raised": raised, "mistyped": mistyped}
    table = verdicts(EXPORTS["random waits"], columns)
    assert Attributes.of(table).usable == ["raised"]
    assert table.filter(reason=CANDIDATE)["attribute"].to_list() == ["constant", "mistyped"]


def test_without_open_cases_auto_takes_nothing_and_a_last_row_flag_is_still_caught():
    columns = {"priority": PRIORITY, "last": (~LEFT).cast(str)}
    table = verdicts(EXPORTS["random waits"].filter(CLOSED), columns, case_attributes="auto")
    assert Attributes.of(table) == Attributes([], [], [])
