from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from casecast.logs.read import read_log
from casecast.logs.schema import ACTIVITY, CASE, END
from casecast.logs.simulate import DEMO_CASES, DEMO_SEED, LAST_ACTIVITY, best_accuracy, simulate


def counted_accuracy(events, *known):
    """The accuracy of the commonest next activity among events that agree on what is known."""
    following = pl.when(pl.col(ACTIVITY) == LAST_ACTIVITY).then(pl.lit(END))
    steps = events.with_columns(next=following.otherwise(pl.col(ACTIVITY).shift(-1).over(CASE)))
    steps = steps.drop_nulls("next")
    commonest = steps.group_by(ACTIVITY, *known).agg(hits=pl.col("next").unique_counts().max())
    return commonest["hits"].sum() / steps.height


TELLING = ("finding", "channel", pl.col("estimate") > 4000)


def test_the_demo_log_is_what_the_generator_makes():
    demo = read_log(Path(__file__).parents[2] / "resources" / "demo.xes.gz").events
    assert_frame_equal(demo, simulate(DEMO_CASES, DEMO_SEED))


def test_counting_reaches_the_best_accuracy_with_attributes_and_not_without():
    events = simulate(3000, 0)
    assert counted_accuracy(events, *TELLING) == pytest.approx(best_accuracy(events), abs=0.005)
    assert counted_accuracy(events) < best_accuracy(events) - 0.1


def test_noise_attributes_tell_nothing():
    events = simulate(3000, 0, noise=True)
    assert counted_accuracy(events, *TELLING) == pytest.approx(counted_accuracy(events), abs=0.005)
