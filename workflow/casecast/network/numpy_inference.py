"""Running a trained network in NumPy.

Importing JAX and compiling would take several times as long as the rest of `casecast predict`.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from jaxtyping import Float, Int

from casecast.network.cases import Cases
from casecast.network.cells import Cell
from casecast.network.network import TABLE, Bound, TrainedNetwork

_CHUNK = 256
"""This many events at a time stay in the processor's cache."""

Logits = Float[np.ndarray, "prefixes outputs"]
States = Float[np.ndarray, "prefixes layers parts hidden"]
Columns = Int[np.ndarray, "prefixes slots"]
Weights = Float[np.ndarray, "prefixes slots"]


class Eager:
    """Gives a prefix the same outputs alone as among others."""

    def __init__(self, trained: TrainedNetwork) -> None:
        parameters = {
            name: array.astype(np.float64) if array.ndim > 1 and name != TABLE else array
            for name, array in trained.parameters.items()
        }
        self._network, self._bound = trained.network, Bound(parameters, _multiply)

    def read(self, cases: Cases, rows: Int[np.ndarray, " prefixes"]) -> tuple[Logits, States]:
        """The outputs and states for the prefixes that end at `rows`, which are distinct."""
        network, lengths = self._network, cases.lengths
        case = np.cumsum(lengths == 1) - 1
        furthest = np.zeros(case[-1] + 1, lengths.dtype)
        np.maximum.at(furthest, case[rows], lengths[rows])
        shape = (network.layers, network.state_size // network.hidden, network.hidden)
        latest = np.zeros((len(furthest), *shape), np.float32)
        # The state before each wanted event is kept. All others go to a spare row at the end.
        kept, kept_at = np.zeros((len(rows) + 1, *shape), np.float32), np.full(len(lengths), -1)
        kept_at[rows - 1] = np.arange(len(rows))
        for at in _by_length(np.flatnonzero(lengths < furthest[case]), lengths):
            _, states = self._step(latest[case[at]], cases.columns[at], cases.weights[at])
            latest[case[at]] = kept[kept_at[at]] = states
        return self.extend(kept[:-1], cases.columns[rows], cases.weights[rows])

    def extend(self, states: States, columns: Columns, weights: Weights) -> tuple[Logits, States]:
        """The outputs and states once one more event is added to each prefix."""
        logits, after = [], []
        for start in range(0, len(states), _CHUNK):
            at = slice(start, start + _CHUNK)
            known, stepped = self._step(states[at], columns[at], weights[at])
            logits.append(self._network.read_out(self._bound, known))
            after.append(stepped)
        return np.concatenate(logits), np.concatenate(after)

    def _step(
        self, states: States, columns: Columns, weights: Weights
    ) -> tuple[np.ndarray, States]:
        after = np.empty_like(states)

        def recur(layer: int, cell: Cell, kernel: np.ndarray, gates: np.ndarray) -> np.ndarray:
            before = states[:, layer].swapaxes(0, 1)
            from_input, from_output = (
                list(x.reshape(len(x), cell.gates, -1).swapaxes(0, 1))
                for x in (gates, _multiply(before[0], kernel))
            )
            for part, state in enumerate(cell.step(from_input, from_output, list(before))):
                after[:, layer, part] = state
            return after[:, layer, 0]

        rows = self._bound.parameters[TABLE].take(columns, axis=0)
        return self._network.read_in(self._bound, (weights[:, None] @ rows)[:, 0], recur), after


def _multiply(rows: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Kernels have double precision, or a row's rounding would depend on the number of rows."""
    return (rows @ kernel).astype(np.float32)


def _by_length(rows: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Chunks of rows: the first events of cases, then the second events, and so on."""
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    for start, end in pairwise(np.cumsum(np.bincount(lengths[rows])).tolist()):
        for at in range(start, end, _CHUNK):
            yield rows[at : min(at + _CHUNK, end)]
