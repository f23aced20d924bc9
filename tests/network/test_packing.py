import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casecast.network.blocks import Cases, PrefixTrie, ranges
from casecast.network.packing import pack

SEQUENCES = st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=45), min_size=1, max_size=60)


def cases_of(sequences):
    columns = np.concatenate(sequences).astype(np.int32)[:, None]
    sizes = np.array([len(sequence) for sequence in sequences])
    return Cases(columns, np.ones(columns.shape, np.float32), ranges(np.ones_like(sizes), sizes))


def prefixes_reached(packing):
    """Follow the blocks as the network does, with the events so far in place of a state."""
    carry, reached = [()] * packing.carry_size, []
    for block in packing:
        states, lanes = [None] * packing.block_size + carry, block.parents.shape[1]
        for step, parents in enumerate(block.parents):
            places = slice(step * lanes, (step + 1) * lanes)
            events = zip(parents, block.columns[0, places], strict=True)
            states[places] = [(*states[parent], column) for parent, column in events]
        reached += states[: packing.block_size]
        carry = [states[kept] for kept in block.carried]
    return [reached[place] for place in packing.positions]


def packed(cases, size, merge):
    return pack(cases, size, 1, merge, np.random.default_rng(0))[0]


def prefixes_of(sequences):
    return [tuple(sequence[: n + 1]) for sequence in sequences for n in range(len(sequence))]


@given(SEQUENCES, st.floats(1, 300), st.booleans())
def test_packing_reaches_every_prefix_and_cuts_no_case_that_fits(sequences, size, merge):
    sequences = sequences + sequences[:3] * 8
    cases = cases_of(sequences)
    packing = packed(cases, size, merge)
    assert prefixes_reached(packing) == prefixes_of(sequences)
    steps = len(next(iter(packing)).parents)
    for blocks in np.split(packing.positions // packing.block_size, cases.starts[1:]):
        assert len(blocks) > steps or len(set(blocks)) == 1
    assert merge or len(set(packing.positions)) == len(packing.positions)


def test_blocks_stand_for_as_many_events_however_alike_the_cases_are():
    cases = cases_of([[0, 1, 1, 0]] * 1000)
    packing = packed(cases, 200, merge=True)
    assert np.bincount(packing.positions // packing.block_size).tolist() == [200] * 20
    assert len(set(packing.positions)) == 4 * 20


@pytest.mark.parametrize("length", [10, 14, 16, 20, 30, 60])
def test_long_equal_cases_do_not_shrink_the_blocks(length):
    packing = packed(cases_of([[0] * length] * 600), 256, merge=True)
    assert len(packing) == pytest.approx(600 * length / 256, rel=0.15)


@given(SEQUENCES, st.integers(1, 5))
def test_the_prefix_trie_reaches_every_prefix(sequences, lanes):
    sequences = sequences + sequences[:3]
    assert prefixes_reached(PrefixTrie(cases_of(sequences)).pack(lanes)) == prefixes_of(sequences)


def test_equal_prefixes_are_computed_once():
    packing = PrefixTrie(cases_of([[0, 1, 0], [0, 1, 1], [0, 1, 0], [1]])).pack(lanes=1)
    assert sorted(set(packing.positions)) == [0, 1, 2, 3, 4]
