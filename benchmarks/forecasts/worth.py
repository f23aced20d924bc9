"""What each member of the blend is worth, and each input of its trees.

CASECAST_LOGS=/data/logs python -m benchmarks.forecasts.worth [members | inputs] [BPIC12 ...]

Each line gives a variant's gain in accuracy, in points, and its error in the remaining time as a
share of the whole model's. It is told which cases had finished.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import polars as pl

import casecast
from benchmarks.forecasts.trials import LOGS, Trial, errors, trials
from casecast.forecast.fitting import Fitter
from casecast.forecast.model import Model
from casecast.learners.blend.mixing import Weights
from casecast.learners.boosting.columns import AGE, IDLE, TIME_OF_DAY, TIME_OF_WEEK, Columns
from casecast.logs.read import read_log
from casecast.logs.schema import CASE
from casecast.settings import Fitting

Variants = Iterator[tuple[str, Model]]
MEMBERS = "network", "trees", "rule"


def members(trial: Trial) -> Variants:
    events, settings = trial.given(told=True)
    model = casecast.fit(events, **settings)
    blend = model.predictor
    yield "blend", model

    def reweighted(change: Callable[[np.ndarray], np.ndarray]) -> Model:
        *shares, spread = vars(blend.waiting).values()
        changed = [change(np.array(each) + 1e-9) for each in shares]
        weights = Weights(*((each / each.sum()).tolist() for each in changed), spread)
        return replace(model, predictor=replace(blend, waiting=weights))

    for name, member, others in zip(MEMBERS, blend.members, 1 - np.eye(3), strict=True):
        yield f"{name} alone", replace(model, predictor=member)
        yield f"without {name}", reweighted(lambda shares, others=others: shares * others)
    yield "equal weights", reweighted(np.ones_like)


def inputs(trial: Trial) -> Variants:
    events, settings = trial.given(told=True)
    fitter, table = Fitter.of(read_log(events), Fitting(**settings)), Columns.table

    def fitted() -> Model:
        # A fitter keeps what it has fitted, and the recency that it chose.
        vars(fitter).pop("_data", None)
        fitter._predictors.clear()
        return fitter.fit("boosting")

    yield "trees", fitted()
    for name, hidden in {
        "idle time and age": [IDLE, AGE],
        "calendar": [TIME_OF_WEEK, TIME_OF_DAY],
    }.items():

        def without(*given: object, hidden: list[int] = hidden) -> np.ndarray:
            found = table(*given)
            found[:, hidden] = found[:, hidden] > 0 if IDLE in hidden else 0
            return found

        with patch.object(Columns, "table", without):
            yield f"without {name}", fitted()
    with patch("casecast.snapshots.landmarks.recency.HALF_LIVES", [np.inf]):
        yield "without recency", fitted()


def measure(trial: Trial, variants: Variants) -> dict[str, tuple[float, float]]:
    """On all the cases that went on."""
    going_on, found = trial.truth.drop_nulls("next")["case"], {}
    events = trial.export.filter(pl.col(CASE).is_in(going_on.implode()))
    for name, model in variants:
        scored = trial.scored(model.predict(events, trial.as_of, running="all"))
        found[name] = errors(scored, scored["step"], scored["remaining_days"])
    return found


def main(kind: str = "members", *logs: str) -> None:
    variants = {"members": members, "inputs": inputs}[kind]
    for log in logs or LOGS:
        dates = [measure(trial, variants(trial)) for trial in trials(log)]
        whole, *others = np.mean([list(date.values()) for date in dates], axis=0)
        for name, (accuracy, error) in zip(list(dates[0])[1:], others, strict=True):
            print(
                f"{log} | {name} | {accuracy - whole[0]:+.2f} | {error / whole[1]:.3f}", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
