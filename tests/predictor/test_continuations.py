from itertools import product

import numpy as np
import pytest

from casecast.predictor.continuations import continuations

END = 3


def search(chain, longest):
    def step(_, added):
        return chain[added], added

    return continuations(chain[:END], np.arange(END), step, END, longest)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_what_trying_every_path_finds(seed):
    chain = np.log(np.random.default_rng(seed).dirichlet([1, 1, 1, 0.3], size=4))
    paths = [[*path, END] for size in range(4) for path in product(range(END), repeat=size)]
    expected = [max(paths, key=lambda p: chain[[first, *p[:-1]], p].sum()) for first in range(END)]
    assert search(chain, longest=6) == expected


def test_a_case_that_cannot_end_stops_at_the_limit():
    chain = np.where(np.eye(4)[[1, 2, 0, 0]], 0, -np.inf)
    assert search(chain, longest=4)[0] == [1, 2, 0, 1]
