"""A trained network, run by NumPy.

Importing JAX and compiling would take several times as long as the rest of `casecast predict`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from jaxtyping import Float, Int

from casecast.features.encoding import Inputs
from casecast.files import read_arrays, write_arrays

_BLOCK = 256
"""This many events at a time stay in the processor's cache."""

Logits = Float[np.ndarray, "prefixes outputs"]
States = Float[np.ndarray, "prefixes layers state"]
Units = Float[np.ndarray, "prefixes units"]


@dataclass(frozen=True)
class FrozenNetwork:
    parameters: dict[str, np.ndarray]
    shape: dict[str, Any]
    """The `description` of the `Network` that was trained."""

    def save(self, path: Path) -> None:
        write_arrays(path, self.parameters, self.shape)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(*read_arrays(path))

    def read(
        self,
        inputs: Inputs,
        lengths: Int[np.ndarray, " events"],
        rows: Int[np.ndarray, " prefixes"],
    ) -> tuple[Logits, States]:
        """The outputs and states for the prefixes that end at `rows`, which are distinct."""
        cases = np.cumsum(lengths == 1) - 1
        furthest = np.zeros(cases[-1] + 1, lengths.dtype)
        np.maximum.at(furthest, cases[rows], lengths[rows])
        size = self.shape["hidden"] * (2 if self.shape["cell"] == "lstm" else 1)
        latest = np.zeros((len(furthest), self.shape["layers"], size), np.float32)
        # The state before each wanted event is kept. All others go to a spare place at the end.
        kept = np.zeros((len(rows) + 1, *latest.shape[1:]), np.float32)
        places = np.full(len(lengths), -1)
        places[rows - 1] = np.arange(len(rows))
        for at in _by_length(np.flatnonzero(lengths < furthest[cases]), lengths):
            states = self._advance(latest[cases[at]], self._embed(inputs[at]))
            latest[cases[at]] = kept[places[at]] = states
        return self.extend(kept[:-1], inputs[rows])

    def extend(self, states: States, inputs: Inputs) -> tuple[Logits, States]:
        """The outputs and states once one more event is added to each prefix."""
        logits = np.empty((len(states), len(self.parameters["output.bias"])))
        after = np.empty_like(states)
        for start in range(0, len(states), _BLOCK):
            block = slice(start, start + _BLOCK)
            event = self._embed(inputs[block])
            after[block] = self._advance(states[block], event)
            logits[block] = self._answer(after[block], event)
        return logits, after

    def _embed(self, inputs: Inputs) -> Units:
        active = self.parameters["table"][inputs.columns]
        x = (inputs.weights[:, None] @ active)[:, 0] + self.parameters["input.bias"]
        if self.shape["embedding"]:
            x -= x.mean(axis=1, keepdims=True)
            x /= np.sqrt((x * x).mean(axis=1, keepdims=True) + 1e-3)
            x *= 1 + np.tanh(1.5 * self._dense("mix", x))
        return x

    def _advance(self, states: States, x: Units) -> States:
        hidden, after = self.shape["hidden"], np.empty_like(states)
        cell = _lstm if self.shape["cell"] == "lstm" else _gru
        for layer in range(self.shape["layers"]):
            from_input = self._dense(f"gates{layer}", x) if layer or self.shape["embedding"] else x
            from_output = self._times(f"recurrent{layer}", states[:, layer, :hidden])
            after[:, layer] = cell(from_input, from_output, states[:, layer])
            x = after[:, layer, :hidden]
        return after

    def _answer(self, states: States, event: Units) -> Logits:
        x = states[:, -1, : self.shape["hidden"]]
        if self.shape["embedding"]:
            x = np.concatenate([x, event], axis=1)
        if self.shape["readout"]:
            x = np.maximum(self._dense("readout", x), 0)
        return self._dense("output", x)

    def _dense(self, name: str, x: Units) -> Units:
        return self._times(f"{name}.kernel", x) + self.parameters[f"{name}.bias"]

    def _times(self, name: str, x: Units) -> Units:
        """Summed in double precision, or a row's rounding would depend on the number of rows."""
        return (x @ self._doubles[name]).astype(np.float32)

    @cached_property
    def _doubles(self) -> dict[str, np.ndarray]:
        return {n: array.astype(float) for n, array in self.parameters.items() if n != "table"}


def log_softmax(logits: Logits) -> Logits:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _by_length(rows: np.ndarray, lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks of rows: the first events of cases, then the second events, and so on."""
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    ends = np.cumsum(np.bincount(lengths[rows])).tolist()
    for start, end in pairwise(ends):
        for at in range(start, end, _BLOCK):
            yield rows[at : min(at + _BLOCK, end)]


def _gru(from_input: Units, from_output: Units, state: Units) -> Units:
    size = state.shape[1]
    gates = _sigmoid(from_input[:, :-size] + from_output[:, :-size])
    reset, update = gates[:, :size], gates[:, size:]
    new = np.tanh(from_input[:, -size:] + reset * from_output[:, -size:])
    return new + update * (state - new)


def _lstm(from_input: Units, from_output: Units, state: Units) -> Units:
    write, keep, new, show = np.hsplit(from_input + from_output, 4)
    memory = _sigmoid(keep) * np.hsplit(state, 2)[1] + _sigmoid(write) * np.tanh(new)
    return np.hstack([_sigmoid(show) * np.tanh(memory), memory])


def _sigmoid(x: Units) -> Units:
    return 0.5 * np.tanh(0.5 * x) + 0.5
