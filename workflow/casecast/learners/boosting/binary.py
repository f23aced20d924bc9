"""One set of trees for a run of binary outputs, such as the hazards of a duration's bins.

The trees get a row for each example and output, and correct the life table's logit for it.
"""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from casecast.features.event_features import WEEK
from casecast.learners.boosting.columns import AGE, IDLE, TIME_OF_WEEK, Columns
from casecast.learners.boosting.trees import Objective, Table, Trees
from casecast.snapshots.landmarks.life_table import LifeTable

MOST_ROWS, ROWS_AN_EXAMPLE = 120_000, 4
SETTINGS = {
    "num_iterations": 150,
    "learning_rate": 0.15,
    "num_leaves": 20,
    # A case recurs at many moments, so a leaf needs many rows to hold a few cases.
    "min_data_in_leaf": 100,
    "min_data_per_group": 400,
    "cat_l2": 100,
    "cat_smooth": 100,
}
_CHUNK = 100_000


@dataclass(frozen=True)
class BinaryTrees:
    ends: list[float]
    """For each output, the end of its bin in seconds from the moment; 0 for an outcome."""
    prior: LifeTable
    trees: Trees

    @classmethod
    def fit(
        cls,
        columns: Columns,
        table: Table,
        ends: list[float],
        labels: Int[np.ndarray, "examples outputs"],
        weights: Float[np.ndarray, "examples outputs"],
        held_out: Bool[np.ndarray, " examples"],
        seed: int,
        most_rows: int = MOST_ROWS,
    ) -> Self:
        last, idle = table[:, 0].astype(int), table[:, IDLE]
        prior = LifeTable.fit(last, idle, labels, weights, len(columns.activities), ranges=1)
        examples, outputs = np.nonzero(labels >= 0)
        yes, weights = labels[examples, outputs] == 1, weights[examples, outputs].astype(float)
        # A sample by weight, with more of the rarer 1s, learns nearly as much as all the rows.
        chances = weights * (1 + 2 * yes)
        chances = np.minimum(
            chances * min(most_rows, ROWS_AN_EXAMPLE * len(table)) / max(chances.sum(), 1e-9), 1
        )
        drawn, weights = np.random.default_rng(seed).random(len(yes)) < chances, weights / chances
        weights /= weights[drawn].mean() if drawn.any() else 1
        logits = prior(last, idle)[examples, outputs]
        train, validation = (
            _objective(
                _rows(table, ends, examples[at], outputs[at]), logits[at], yes[at], weights[at]
            )
            for at in (drawn & ~held_out[examples], drawn & held_out[examples])
        )
        trees = Trees.boost(train, validation, columns.categorical, SETTINGS | {"seed": seed})
        return cls(ends, prior, trees)

    def __call__(
        self, table: Table, wanted: Bool[np.ndarray, "examples outputs"] | bool = True
    ) -> Float[np.ndarray, "examples outputs"]:
        """The logits. Those that are not `wanted` are only the life table's."""
        logits = self.prior(table[:, 0].astype(int), table[:, IDLE])
        cells = np.argwhere(np.broadcast_to(wanted, logits.shape))
        for start in range(0, len(cells), _CHUNK):
            examples, outputs = cells[start : start + _CHUNK].T
            logits[examples, outputs] += self.trees(_rows(table, self.ends, examples, outputs))
        return logits


def _rows(table: Table, ends: list[float], examples: np.ndarray, outputs: np.ndarray) -> Table:
    """With the idle time, the age and the time of the week that a case will have in the bin.

    A deadline that falls 30 days after a case's start is then one split, not one for each bin.
    """
    table, ahead = table[examples], np.array(ends, np.float32)[outputs]
    middles = ahead - np.diff(ends, prepend=0)[outputs] / 2
    then = (
        table[:, IDLE] + ahead,
        table[:, AGE] + ahead,
        (table[:, TIME_OF_WEEK] + middles) % WEEK,
    )
    return np.hstack([table, np.stack([outputs, *then], axis=1, dtype=np.float32)])


def _objective(table: Table, logits: np.ndarray, yes: np.ndarray, weights: np.ndarray) -> Objective:
    signs, logits, weights = (a.astype(np.float32) for a in (1 - 2 * yes, logits, weights))

    def loss(scores: np.ndarray) -> float:
        return float(weights @ np.log1p(np.exp(signs * (logits + scores))) / weights.sum())

    def derivatives(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = 0.5 + 0.5 * np.tanh(0.5 * (logits + scores.astype(np.float32)))
        return weights * (chances - yes), weights * chances * (1 - chances)

    return Objective(table, np.zeros(len(table), int), loss, derivatives)


def save_binary(models: list[BinaryTrees]) -> tuple[dict[str, np.ndarray], list[Any]]:
    """Their arrays, and the rest as JSON values."""
    arrays = {f"{n}.{name}": a for n, m in enumerate(models) for name, a in vars(m.prior).items()}
    return arrays, [(model.ends, asdict(model.trees)) for model in models]


def load_binary(arrays: dict[str, np.ndarray], described: list[Any]) -> list[BinaryTrees]:
    return [
        BinaryTrees(
            ends, LifeTable(arrays[f"{n}.idle_edges"], arrays[f"{n}.logits"]), Trees(**trees)
        )
        for n, (ends, trees) in enumerate(described)
    ]
