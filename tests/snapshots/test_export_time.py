from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from casecast.logs.schema import CASE, TIME
from casecast.snapshots.export_time import export_time

MONDAY = datetime(2024, 1, 1, tzinfo=UTC)


def log_of(days, cases=None):
    times = [MONDAY + timedelta(days=float(day)) for day in days]
    return pl.DataFrame({CASE: list(map(str, cases or range(len(times)))), TIME: times})


def office_days(weeks, holiday=()):
    """Thirty events on each working day, from nine to five."""
    random = np.random.default_rng(0)
    days = [day for day in range(7 * weeks) if day % 7 < 5 and day not in holiday]
    return sorted(day + hour / 24 for day in days for hour in random.uniform(9, 17, 30))


@pytest.mark.parametrize(
    "ahead",
    [[7], [14, 14, 14], [3650], [7, 30, 365], range(1, 15), np.linspace(14, 15, 40)],
    ids=["a week", "at once", "mistyped", "scattered", "one a day", "a planned day"],
)
def test_a_few_later_times_do_not_move_it(ahead):
    days = office_days(20, holiday=range(98, 107))
    assert export_time(log_of(days + [days[-1] + more for more in ahead])) == log_of(days)[TIME][-1]


@pytest.mark.parametrize("first_day", [7 * 20, 7 * 20 + 1], ids=["a weekend", "a long weekend"])
def test_the_first_event_after_a_weekend_counts(first_day):
    events = log_of([*office_days(20), first_day + 9 / 24])
    assert export_time(events) == events[TIME][-1]


@pytest.mark.parametrize("mistyped", [365, 36500])
def test_a_mistyped_year_does_not_move_it_in_a_small_export(mistyped):
    events = log_of([*range(7), mistyped])
    assert export_time(events) == events[TIME][-2]


def test_a_few_cases_may_wait_for_any_time():
    events = log_of([*np.linspace(0, 1, 60), 200], cases=[*"ab" * 30, "a"])
    assert export_time(events) == events[TIME][-1]


def test_a_log_that_dies_away_by_degrees_keeps_its_tail():
    events = log_of([*np.linspace(0, 100, 1000), *(100 + np.cumsum(0.1 * 1.05 ** np.arange(40)))])
    assert export_time(events) == events[TIME][-1]
