"""Examples between events, held to waits whose distribution is known."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import stats

from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.settings import Completion
from casecast.snapshots.landmarks.examples import Landmarks
from casecast.snapshots.landmarks.moments import while_waiting
from casecast.snapshots.landmarks.recency import Recency
from casecast.snapshots.past_dates import past_dates
from casecast.snapshots.prefixes import DAY
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold, split_snapshot
from casecast.snapshots.targets import Targets

START, WAIT = datetime(2024, 1, 1, tzinfo=UTC), stats.gamma(3, scale=5)


def export(paid=lambda day: 0.5):
    """6,000 bills over 120 days, each paid or dropped after a `WAIT`."""
    random, rows = np.random.default_rng(0), []
    for case, (day, wait) in enumerate(
        zip(np.linspace(0, 120, 6000), WAIT.rvs(6000, random), strict=True)
    ):
        step = "Pay" if random.random() < paid(day) else "Drop"
        rows += [(str(case), "Bill", day), (str(case), step, day + wait)]
    rows = [(case, step, START + timedelta(day)) for case, step, day in rows if day <= 120]
    events = pl.DataFrame(rows, [CASE, ACTIVITY, TIME], orient="row")
    return Snapshot.of(events, Completion(end_activities=["Pay", "Drop"]))


def landmarks(snapshot, power=1 / 3):
    fold = Fold.of(snapshot.events, split_snapshot(snapshot, 0))
    targets, moments = Targets.every(fold, ["Pay"]), while_waiting(fold.durations, 40_000, power)
    return Landmarks.of(fold, targets, moments, np.random.default_rng(0)), targets


@pytest.mark.parametrize("power", [1, 1 / 3])
@pytest.mark.parametrize("idle", [2, 10, 20])
def test_the_rest_of_a_wait_has_its_true_quantiles_though_many_are_censored(power, idle):
    examples, _ = landmarks(export(), power)
    near, shares = np.abs(examples.idle / DAY - idle) < 1, np.array([0.25, 0.5, 0.9])
    assert (examples.labels[near] < 0).mean() > 0.05
    expected = WAIT.isf(WAIT.sf(idle) * (1 - shares)) - idle
    np.testing.assert_allclose(np.quantile(examples.wait[near] / DAY, shares), expected, rtol=0.08)


def test_recent_examples_count_more_only_for_the_targets_that_changed():
    steady, changed = (
        Recency.choose(*landmarks(export(paid))).half_lives
        for paid in (lambda day: 0.5, lambda day: 0.9 if day < 50 else 0.1)
    )
    assert set(steady.values()) == {np.inf}
    assert max(changed["outcomes"], changed["next_activity"]) < 20 * DAY
    assert changed["remaining_time"] == np.inf


def test_a_log_cut_at_a_past_date_has_the_same_earlier_dates():
    whole = export()
    *earlier, last = past_dates(whole, 4)
    assert past_dates(Snapshot.of(whole.events.filter(pl.col(TIME) <= last)), 3) == earlier
    assert 0.69 < (whole.events[TIME] <= last).mean() < 0.871
