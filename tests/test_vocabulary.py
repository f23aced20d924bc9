import numpy as np
import polars as pl
import pytest

from casecast.vocabulary import Vocabulary, find


@pytest.mark.parametrize(
    ("known", "asked", "codes"),
    [
        (["b", None, "a", ""], ["b", "new", None, ""], [2, -1, -1, 0]),
        ([2.5, 1.0], [1.0, 2.5, 3.0, None], [0, 1, -1, -1]),
        ([None], ["a", "b", "c", None], [-1] * 4),
    ],
)
def test_known_values_get_their_place_and_others_minus_one(known, asked, codes):
    vocabulary = Vocabulary.of(pl.Series(known))
    assert vocabulary.codes(pl.Series(asked)).tolist() == codes


def test_find_gives_minus_one_before_between_and_after_the_keys():
    assert find(np.array([2, 5]), np.array([1, 2, 3, 5, 6])).tolist() == [-1, 0, -1, 1, -1]
