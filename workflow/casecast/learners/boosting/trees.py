"""Growing, storing and running LightGBM's trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from casecast.errors import CasecastError

PATIENCE, LEAST_GAIN = 10, 2e-4
SETTINGS = {
    "objective": "none",
    "feature_fraction": 0.7,
    "max_bin": 63,
    # Without these two, the step for a rare class is huge and training diverges.
    "lambda_l2": 10.0,
    "max_delta_step": 2.0,
    "feature_pre_filter": False,
    "bin_construct_sample_cnt": 20_000,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}

Table = Float[np.ndarray, "rows columns"]


class Objective(NamedTuple):
    table: Table
    groups: Int[np.ndarray, " rows"]
    """Each group of rows gets trees of its own."""
    loss: Callable[[np.ndarray], float]
    """The mean loss, given the trees' score for each row."""
    derivatives: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    """Its first and second derivative by each score."""


@dataclass(frozen=True)
class Trees:
    texts: list[str]
    """For each group, in LightGBM's own format; empty where it has no trees."""
    used: list[int]
    """The columns that a split asks about."""

    @classmethod
    def boost(
        cls,
        train: Objective,
        validation: Objective,
        categorical: list[int],
        settings: dict[str, Any],
    ) -> Self:
        """Add up to `num_iterations` trees a group, until the validation loss stops falling."""
        settings = SETTINGS | settings | {"seed": settings["seed"] % 2**31}
        groups = np.intersect1d(train.groups, validation.groups).tolist()
        started = {n: _Group(train, validation, n, categorical, settings) for n in groups}
        growing = {n: group for n, group in started.items() if group.booster}
        best = _grow(list(growing.values()), train, validation, settings["num_iterations"])  # type: ignore[arg-type]
        texts, used = [""] * (max(groups, default=-1) + 1), set()
        for n, group in growing.items() if best else ():
            texts[n] = group.booster.model_to_string(best)
            used |= set(np.flatnonzero(group.booster.feature_importance(iteration=best)).tolist())
        return cls(texts, sorted(used))

    def __call__(self, table: Table, groups: np.ndarray | int = 0) -> Float[np.ndarray, " rows"]:
        scores = np.zeros(len(table))
        for group, booster in self._boosters.items():
            if (at := np.broadcast_to(groups == group, len(table))).any():
                rows = table if at.all() else table[at]
                scores[at] = booster.predict(rows, raw_score=True, num_threads=1)
        return scores

    @cached_property
    def _boosters(self) -> dict[int, Any]:
        return {n: _lightgbm().Booster(model_str=text) for n, text in enumerate(self.texts) if text}


class _Group:
    """One group's rows and its booster, which is None if the rows are all alike."""

    def __init__(
        self,
        train: Objective,
        validation: Objective,
        number: int,
        categorical: list[int],
        settings: dict[str, Any],
    ) -> None:
        lightgbm = _lightgbm()
        self.learned, self.judged = (
            np.flatnonzero(part.groups == number) for part in (train, validation)
        )
        rows = lightgbm.Dataset(
            train.table[self.learned], categorical_feature=categorical, params=settings
        )
        self.booster: Any = None
        if any(map(rows.construct().feature_num_bin, range(rows.num_feature()))):
            judged = rows.create_valid(validation.table[self.judged], params=settings)
            self.booster = lightgbm.Booster(settings, rows).add_valid(judged, "validation")

    def add_tree(self, slopes: np.ndarray, curvatures: np.ndarray) -> list[np.ndarray]:
        """Returns the scores of the learned rows, and of the judged."""
        self.booster.update(fobj=lambda *_: (slopes[self.learned], curvatures[self.learned]))
        # LightGBM keeps each row's score up to date, and shows it only to a metric.
        evaluations = self.booster.eval_train, self.booster.eval_valid
        return [each(lambda scores, _: ("", scores, False))[0][2] for each in evaluations]


def _grow(groups: list[_Group], train: Objective, validation: Objective, rounds: int) -> int:
    """Returns the number of rounds after which the validation loss was least."""
    if not groups:
        return 0
    scores, validated = np.zeros(len(train.table)), np.zeros(len(validation.table))
    best, least = 0, validation.loss(validated)
    for done in range(1, rounds + 1):
        derivatives = train.derivatives(scores)
        for group in groups:
            scores[group.learned], validated[group.judged] = group.add_tree(*derivatives)
        if (loss := validation.loss(validated)) < least * (1 - LEAST_GAIN):
            best, least = done, loss
        if done == best + PATIENCE:
            break
    return best


def _lightgbm() -> Any:
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        raise CasecastError(
            "casecast needs LightGBM, which does not load. It usually lacks OpenMP: run `brew "
            "install libomp` on a Mac, or `apt install libgomp1` on Debian and Ubuntu. Otherwise "
            f"run `pip install lightgbm`. The cause: {str(error).splitlines()[0]}"
        ) from None
    return lightgbm
