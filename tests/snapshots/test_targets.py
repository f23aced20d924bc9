from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from casecast.forecast.fitting import Fitter
from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.settings import Completion, Fitting
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold, split_snapshot
from casecast.snapshots.targets import Targets

START = datetime(2024, 1, 1, tzinfo=UTC)


def test_a_wait_rules_out_the_steps_that_are_always_quicker():
    steps = [("Pay", 1), ("Pay", 3), ("Pay", 3), ("Pay", 9), ("Remind", 20)]
    rows = [
        (str(case), activity, START + timedelta(days))
        for case, step in enumerate(steps * 200)
        for activity, days in [("Bill", 0), step]
    ]
    rows.append(("open", "Bill", START + timedelta(15)))
    events = pl.DataFrame(rows, [CASE, ACTIVITY, TIME], orient="row")
    fold = Fold.of(
        events, split_snapshot(Snapshot.of(events, Completion(end_activities=["Pay", "Remind"])), 0)
    )
    targets, rows = Targets(["Bill", "Pay", "Remind", END]), np.array([0, 2000, 2000])
    waiting, likelihoods = targets.partial_labels(fold, rows, np.array([0, 0, 4]) * 86_400.0)
    assert waiting.tolist() == [1, 2]
    np.testing.assert_allclose(likelihoods[:, 1:], [[0.25, 1, 0], [1, 1, 0]], atol=0.03)


def test_a_recent_value_is_not_taken_for_a_sign_of_the_quick_step():
    random, rows = np.random.default_rng(0), []
    for case, day in enumerate(np.linspace(0, 300, 900)):
        tariff = "new" if day > 250 else "old"
        step, wait = ("Pay", 1) if random.random() < 0.3 else ("Remind", 60)
        rows.append((str(case), "Bill", START + timedelta(day), tariff))
        if day + wait <= 300:
            rows.append((str(case), step, START + timedelta(day + wait), None))
    events = pl.DataFrame(rows, [CASE, ACTIVITY, TIME, "tariff"], orient="row")
    settings = Fitting(attributes=["tariff"], end_activities=["Pay", "Remind"])
    model = Fitter.of(read_log(events), settings).fit(settings.learner)
    bills = model.predict(events.filter(tariff="new"), "last-event")
    assert (bills["next_activity"] == "Remind").mean() > 0.95
