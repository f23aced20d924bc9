import numpy as np
import pytest

from casecast.network.batches import Examples
from casecast.network.blocks import ranges


@pytest.fixture
def random_examples():
    """Makes cases of the given sizes, with an activity and one attribute of `values` values."""

    def make(sizes, activities=3, values=4, seed=0):
        random, sizes = np.random.default_rng(seed), np.array(sizes)
        events = sizes.sum()
        columns = random.integers([0, activities], [activities, activities + values], (events, 2))
        weights = np.column_stack([np.ones(events), random.random(events) < 0.8])
        return Examples(
            columns.astype(np.int32),
            weights.astype(np.float32),
            ranges(np.ones_like(sizes), sizes).astype(np.int32),
            random.integers(0, activities + 1, events).astype(np.int32),
            random.random(events) < 0.7,
        )

    return make
