import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from casecast.model.cases import Cases, ranges
from casecast.model.lanes import PADDING, pack
from casecast.model.tree import DEPTH, Tree

SEQUENCES = st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=45), min_size=1, max_size=60)


def cases_of(sequences):
    columns = np.concatenate(sequences).astype(np.int32)[:, None]
    sizes = np.array([len(sequence) for sequence in sequences])
    return Cases(columns, np.ones(columns.shape, np.float32), ranges(np.ones_like(sizes), sizes))


@given(SEQUENCES, st.integers(1, 20), st.integers(1, 5))
def test_packing_holds_each_event_once_and_cuts_no_case_that_fits(sequences, steps, lanes):
    cases = cases_of(sequences)
    packed = pack(cases, steps, lanes, np.random.default_rng(0))
    assert sorted(packed[packed != PADDING]) == list(range(len(cases.lengths)))
    tape = packed.reshape(-1, lanes)
    for start, size in zip(cases.starts, cases.sizes, strict=True):
        ((step, lane),) = np.argwhere(tape == start)
        assert tape[step : step + size, lane].tolist() == list(range(start, start + size))
        assert size > steps or step // steps == (step + size - 1) // steps


@given(SEQUENCES, st.integers(1, 5))
def test_walking_the_tree_with_a_stack_reaches_every_prefix(sequences, lanes):
    cases = cases_of(sequences + sequences[:3])
    walk = Tree(cases).walk(lanes)
    stacks, reached = [{0: ()} for _ in range(lanes)], []
    for rows in walk.rows:
        for stack, row in zip(stacks, rows, strict=True):
            length = cases.lengths[row]
            reached.append((*stack[min(length - 1, DEPTH + 1)], cases.columns[row, 0]))
            stack[min(length, DEPTH + 1)] = reached[-1]
    prefixes = [tuple(s[: n + 1]) for s in sequences + sequences[:3] for n in range(len(s))]
    assert [reached[place] for place in walk.places] == prefixes


def test_equal_prefixes_are_computed_once():
    walk = Tree(cases_of([[0, 1, 0], [0, 1, 1], [0, 1, 0], [1]])).walk(lanes=1)
    assert len(walk.rows) == 5
