from types import SimpleNamespace

import numpy as np
from rapidfuzz.distance import DamerauLevenshtein

from casecast.forecast.continuations import continuations
from casecast.learners.base import Prediction

END = 3


def ways(chain, longest):
    """From each activity of a Markov chain."""
    targets = SimpleNamespace(classes="abc.", end=END, continuation=longest)
    predictor = SimpleNamespace(
        targets=targets, extend=lambda _, added: Prediction(chain[added], states=added)
    )
    return continuations(predictor, chain[:END].argmax(axis=1), np.arange(END))


def test_a_loop_is_taken_about_as_often_as_is_nearest_to_what_happens():
    chain = np.array([[0, 1, 0, 0], [0, 0.85, 0.15, 0], [0, 0, 0, 1], [0, 0, 0, 1]])
    turns = np.arange(1, 60)
    chances, possible = 0.85 ** (turns - 1) * 0.15, [[1] * n + [2, END] for n in turns]

    def expected(way):
        return chances @ [DamerauLevenshtein.normalized_similarity(way, p) for p in possible]

    found, _, at_the_end = ways(chain, longest=100)
    assert expected(found) > max(map(expected, possible)) - 0.02
    assert expected(found) > expected(possible[chances.argmax()]) + 0.1
    assert at_the_end == [END]


def test_a_case_that_cannot_end_stops_at_the_limit():
    assert ways(np.eye(4)[[1, 2, 0, 0]], longest=4)[0] == [1, 2, 0, 1]
