"""Growing, storing and running LightGBM's trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from casecast.errors import CasecastError

PATIENCE = 10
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
        rounds, settings = (
            settings["num_iterations"],
            SETTINGS | settings | {"seed": settings["seed"] % 2**31},
        )
        rows = {
            group: (
                np.flatnonzero(train.groups == group),
                np.flatnonzero(validation.groups == group),
            )
            for group in np.intersect1d(train.groups, validation.groups)
        }
        boosters = {
            group: booster
            for group, (learned, judged) in rows.items()
            if (
                booster := _start(
                    train.table[learned], validation.table[judged], categorical, settings
                )
            )
        }
        scores, validated = np.zeros(len(train.table)), np.zeros(len(validation.table))
        best, least = 0, validation.loss(validated) if boosters else 0
        for done in range(1, rounds + 1 if boosters else 0):
            slopes, curvatures = train.derivatives(scores)
            for group, booster in boosters.items():
                learned, judged = rows[group]
                booster.update(
                    fobj=lambda *_, at=learned, d=(slopes, curvatures): (d[0][at], d[1][at])
                )
                scores[learned], validated[judged] = map(
                    _scores, (booster.eval_train, booster.eval_valid)
                )
            if (loss := validation.loss(validated)) < least * (1 - 2e-4):
                best, least = done, loss
            if done == best + PATIENCE:
                break
        texts, used = [""] * (max(boosters, default=-1) + 1), set()
        for group, booster in boosters.items() if best else ():
            texts[group] = booster.model_to_string(best)
            used |= set(np.flatnonzero(booster.feature_importance(iteration=best)).tolist())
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


def _start(
    train: Table, validation: Table, categorical: list[int], settings: dict[str, Any]
) -> Any:
    """A booster without trees, or None if all the rows are alike."""
    lightgbm = _lightgbm()
    learned = lightgbm.Dataset(train, categorical_feature=categorical, params=settings).construct()
    if not any(map(learned.feature_num_bin, range(learned.num_feature()))):
        return None
    booster = lightgbm.Booster(settings, learned)
    return booster.add_valid(learned.create_valid(validation, params=settings), "validation")


def _scores(evaluate: Callable) -> np.ndarray:
    """LightGBM keeps each row's score up to date, and shows it only to a metric."""
    return evaluate(lambda scores, _: ("", scores, False))[0][2]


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
