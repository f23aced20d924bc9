"""Running a trained network in NumPy. The tests hold it to the Flax module.

Importing JAX and compiling would take several times as long as the rest of `casecast predict`.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from jaxtyping import Float, Int

from casecast.network.architecture import CELLS, NORM_EPSILON, TrainedNetwork
from casecast.network.blocks import Cases

_CHUNK = 256
"""This many events at a time stay in the processor's cache."""

Logits = Float[np.ndarray, "prefixes outputs"]
States = Float[np.ndarray, "prefixes layers parts hidden"]
Columns = Int[np.ndarray, "prefixes slots"]
Weights = Float[np.ndarray, "prefixes slots"]
MomentVectors = Float[np.ndarray, "prefixes moment_width"] | None
"""A row of NaN stands for the time of the last event."""


class NumpyNetwork:
    """Gives a prefix the same outputs alone as among others."""

    def __init__(self, trained: TrainedNetwork) -> None:
        self._sizes, self._parameters = trained.architecture, trained.parameters
        # In single precision, the rounding of a row would depend on the number of rows.
        self._kernels = {
            layer: arrays["kernel"].astype(np.float64)
            for layer, arrays in trained.parameters.items()
            if layer != "embed"
        }

    def read(
        self, cases: Cases, rows: Int[np.ndarray, " prefixes"], moments: MomentVectors = None
    ) -> tuple[Logits, States]:
        """The logits and hidden states of the prefixes that end at `rows`."""
        sizes, lengths = self._sizes, cases.lengths
        case = np.cumsum(lengths == 1) - 1
        furthest = np.zeros(case[-1] + 1, lengths.dtype)
        np.maximum.at(furthest, case[rows], lengths[rows])
        shape = (sizes.layers, CELLS[sizes.cell].parts, sizes.hidden)
        latest = np.zeros((len(furthest), *shape), np.float32)
        # The state before each wanted event is kept. All others go to a spare row at the end.
        kept, kept_at = np.zeros((len(rows) + 1, *shape), np.float32), np.full(len(lengths), -1)
        kept_at[rows - 1] = np.arange(len(rows))
        for at in _by_length(np.flatnonzero(lengths < furthest[case]), lengths):
            _, states = self._step(latest[case[at]], cases.columns[at], cases.weights[at])
            latest[case[at]] = kept[kept_at[at]] = states
        before = kept[kept_at[rows - 1]]
        return self.extend(before, cases.columns[rows], cases.weights[rows], moments)

    def extend(
        self, states: States, columns: Columns, weights: Weights, moments: MomentVectors = None
    ) -> tuple[Logits, States]:
        """The logits and hidden states once one more event is added to each prefix."""
        logits, after = [], []
        for start in range(0, len(states), _CHUNK):
            at = slice(start, start + _CHUNK)
            x, stepped = self._step(states[at], columns[at], weights[at])
            x = self._dense("readout" if self._sizes.readout else "output", x)
            if moments is not None:
                x += np.nan_to_num(self._dense("moment", moments[at]))
            logits.append(self._dense("output", np.maximum(x, 0)) if self._sizes.readout else x)
            after.append(stepped)
        return np.concatenate(logits), np.concatenate(after)

    def _step(
        self, states: States, columns: Columns, weights: Weights
    ) -> tuple[np.ndarray, States]:
        sizes, cell, embed = self._sizes, CELLS[self._sizes.cell], self._parameters["embed"]
        x = (weights[:, None] @ embed["kernel"].take(columns, axis=0))[:, 0] + embed["bias"]
        if sizes.embedding:
            x -= x.mean(axis=1, keepdims=True)
            x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + NORM_EPSILON)
            x *= 1 + np.tanh(1.5 * self._dense("mix", x))
        event, after = x, np.empty_like(states)
        for layer in range(sizes.layers):
            before = list(states[:, layer].swapaxes(0, 1))
            gates = self._dense(f"gates_{layer}", x) if layer or sizes.embedding else x
            from_input, from_output = (
                list(each.reshape(len(each), cell.gates, -1).swapaxes(0, 1))
                for each in (gates, self._dense(f"recurrent_{layer}", before[0]))
            )
            for part, state in enumerate(cell.step(from_input, from_output, before)):
                after[:, layer, part] = state
            x = after[:, layer, 0]
        return np.hstack([x, event]) if sizes.embedding else x, after

    def _dense(self, layer: str, x: np.ndarray) -> np.ndarray:
        product = (x @ self._kernels[layer]).astype(np.float32)
        return product + self._parameters[layer].get("bias", 0)


def _by_length(rows: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Chunks of rows: the first events of cases, then the second events, and so on."""
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    for start, end in pairwise(np.cumsum(np.bincount(lengths[rows])).tolist()):
        for at in range(start, end, _CHUNK):
            yield rows[at : min(at + _CHUNK, end)]


def log_softmax(logits: Float[np.ndarray, "rows classes"]) -> Float[np.ndarray, "rows classes"]:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted
