from itertools import product

import numpy as np
import pytest

from casecast.forecast.continuations import continuations

END = 3


def search(chain, longest):
    def step(_, added):
        return chain[added], added

    return continuations(chain[:END], np.arange(END), step, END, longest)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_what_trying_every_path_finds(seed):
    chain = np.log(np.random.default_rng(seed).dirichlet([2, 2, 2, 1], size=4))
    chain[0] = np.log([0.2, 0.2, 0.2, 0.4])
    likeliest = chain.argmax(axis=1)
    paths = [[*path, END] for size in range(5) for path in product(range(END), repeat=size)]

    def best(last):
        allowed = [p for p in paths if p[0] == likeliest[last] and likeliest[[last, *p][-2]] == END]
        return max(allowed, key=lambda path: chain[[last, *path[:-1]], path].sum())

    assert search(chain, longest=6) == [best(last) for last in range(END)]


def test_a_case_that_cannot_end_stops_at_the_limit():
    chain = np.where(np.eye(4)[[1, 2, 0, 0]], 0, -np.inf)
    assert search(chain, longest=4)[0] == [1, 2, 0, 1]
