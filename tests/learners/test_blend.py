"""The weights of a blend, with stand-ins for members whose errors are known."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from casecast.features.selection import Attributes
from casecast.learners.base import Past, Prediction, TrainingData
from casecast.learners.blend.weighing import SHRINKAGE, weigh
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.settings import Completion
from casecast.snapshots.prefixes import DAY
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold, split_snapshot
from casecast.snapshots.survival import INTERVAL, LEVELS
from casecast.snapshots.targets import Targets

START, MEAN = datetime(2024, 1, 1, tzinfo=UTC), 10 * DAY


@dataclass
class Member:
    """Knows that waits are exponential, but may be off by a factor, or too sure."""

    targets: Targets
    factor: float = 1
    width: float = 1
    pays: float = 0.8

    def predict(self, events, rows, idle):
        median = np.log(2) * MEAN
        times = self.factor * median * (-np.log1p(-LEVELS) * MEAN / median) ** self.width
        chances = {"Pay": self.pays, "Drop": 1 - self.pays}
        parts = [chances.get(name, 0) for name in self.targets.classes], times, times, [self.pays]
        return Prediction(*(np.tile(part, (len(rows), 1)) for part in parts))


@pytest.fixture(scope="module")
def data():
    random, rows = np.random.default_rng(0), []
    for case, day in enumerate(np.linspace(0, 100, 8000)):
        step = "Pay" if random.random() < 0.8 else "Drop"
        rows += [(str(case), "Bill", day), (str(case), step, day + random.exponential(MEAN / DAY))]
    rows = [(case, step, START + timedelta(day)) for case, step, day in rows if day <= 100]
    events = pl.DataFrame(rows, [CASE, ACTIVITY, TIME], orient="row")
    snapshot = Snapshot.of(events, Completion(end_activities=["Pay", "Drop"]))
    fold = Fold.of(events, split_snapshot(snapshot, 0))
    return TrainingData(fold, Targets.every(fold, ["Pay"]), Attributes([], [], []))


def weights(data, members):
    """Today's members are None: only those of the past date may be judged."""
    return weigh(data, [None] * 3, Past((START + timedelta(75)).timestamp(), members))[1]


@pytest.mark.parametrize("best", range(3))
def test_the_member_that_was_right_gets_the_most_weight_though_most_cases_are_still_open(
    data, best
):
    members = [Member(data.targets, factor=0.1, pays=0.1) for _ in range(3)]
    members[best] = Member(data.targets)
    found = weights(data, members)
    for shares in (found.next_activity, found.next_time, found.remaining_time, found.outcomes):
        assert sum(shares) == pytest.approx(1)
        assert shares[best] > 0.85 * (1 - SHRINKAGE)


def test_intervals_that_were_too_narrow_are_widened(data):
    members = [Member(data.targets, width=0.65)] * 3
    found = [member.predict(None, [0], None) for member in members]

    def coverage(prediction):
        low, _, high = np.exp(-prediction.remaining_time[0, INTERVAL] / MEAN)
        return low - high

    assert coverage(found[0]) < 0.65
    assert coverage(weights(data, members).mix(found)) == pytest.approx(0.8, abs=0.07)
