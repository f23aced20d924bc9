import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casecast.network.cases import Cases, ranges
from casecast.network.packing import pack
from casecast.network.tree import Tree

SEQUENCES = st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=45), min_size=1, max_size=60)


def cases_of(sequences):
    columns = np.concatenate(sequences).astype(np.int32)[:, None]
    sizes = np.array([len(sequence) for sequence in sequences])
    return Cases(columns, np.ones(columns.shape, np.float32), ranges(np.ones_like(sizes), sizes))


def prefixes_reached(layout):
    """Follow the blocks as the network does, with the events so far in place of a state."""
    homes, reached = [()] * layout.home_count, []
    for block in layout:
        states, lanes = [None] * layout.block_size + homes, block.parents.shape[1]
        for step, parents in enumerate(block.parents):
            places = slice(step * lanes, (step + 1) * lanes)
            events = zip(parents, block.columns[0, places], strict=True)
            states[places] = [(*states[parent], column) for parent, column in events]
        reached += states[: layout.block_size]
        homes = [states[kept] for kept in block.keeps]
    return [reached[place] for place in layout.places]


def packed(cases, size, merge):
    return pack(cases, size, 1, merge, np.random.default_rng(0))[0]


def prefixes_of(sequences):
    return [tuple(sequence[: n + 1]) for sequence in sequences for n in range(len(sequence))]


@given(SEQUENCES, st.floats(1, 300), st.booleans())
def test_packing_reaches_every_prefix_and_cuts_no_case_that_fits(sequences, size, merge):
    sequences = sequences + sequences[:3] * 8
    cases = cases_of(sequences)
    layout = packed(cases, size, merge)
    assert prefixes_reached(layout) == prefixes_of(sequences)
    steps = len(next(iter(layout)).parents)
    for blocks in np.split(layout.places // layout.block_size, cases.starts[1:]):
        assert len(blocks) > steps or len(set(blocks)) == 1
    assert merge or len(set(layout.places)) == len(layout.places)


def test_blocks_stand_for_as_many_events_however_alike_the_cases_are():
    cases = cases_of([[0, 1, 1, 0]] * 1000)
    layout = packed(cases, 200, merge=True)
    assert np.bincount(layout.places // layout.block_size).tolist() == [200] * 20
    assert len(set(layout.places)) == 4 * 20


@pytest.mark.parametrize("length", [10, 14, 16, 20, 30, 60])
def test_long_equal_cases_do_not_shrink_the_blocks(length):
    layout = packed(cases_of([[0] * length] * 600), 256, merge=True)
    assert len(layout) == pytest.approx(600 * length / 256, rel=0.15)


@given(SEQUENCES, st.integers(1, 5))
def test_walking_the_tree_reaches_every_prefix(sequences, lanes):
    sequences = sequences + sequences[:3]
    assert prefixes_reached(Tree(cases_of(sequences)).walk(lanes)) == prefixes_of(sequences)


def test_equal_prefixes_are_computed_once():
    layout = Tree(cases_of([[0, 1, 0], [0, 1, 1], [0, 1, 0], [1]])).walk(lanes=1)
    assert sorted(set(layout.places)) == [0, 1, 2, 3, 4]
