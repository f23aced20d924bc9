"""The default model beside the better rival, and what it claimed for itself on those days.

CASECAST_LOGS=/data/logs python -m benchmarks.forecasts [told | untold] [BPIC12 Helpdesk ...]
"""

import sys

import numpy as np
import polars as pl

import casecast
from benchmarks.forecasts.rivals import rivals
from benchmarks.forecasts.trials import LOGS, Trial, errors, trials
from casecast.forecast.quality import FIGURES


def measure(trial: Trial, told: bool) -> list[float]:
    events, settings = trial.given(told)
    model = casecast.fit(events, **settings)
    forecast = model.predict(events, trial.as_of)
    scored, claims = trial.scored(forecast), dict(model.quality["figure", "model"].rows())
    covered = pl.col("left").is_between("remaining_days_low", "remaining_days_high")
    rule, trees = rivals(trial, scored["row"].to_numpy()).values()
    return [
        *errors(scored, scored["step"], scored["remaining_days"]),
        *errors(scored, *rule),
        *errors(scored, *trees),
        100 * claims.get(FIGURES["accuracy"][0], np.nan),
        claims.get(FIGURES["remaining_time_error"][0], np.nan),
        100 * scored.select(covered.mean()).item(),
        2 * scored.height / (trial.truth["next"].count() + forecast["running"].sum()),
    ]


def main(mode: str = "told", *logs: str) -> None:
    print("log | next activity, % | lead | remaining time, days off | ratio | coverage, % | F1")
    for log in logs or LOGS:
        found = np.mean([measure(trial, mode == "told") for trial in trials(log)], axis=0)
        accuracy, error, *theirs, claimed_accuracy, claimed_error, coverage, f1 = found
        print(
            f"{log} | {accuracy:.1f} ({claimed_accuracy:.1f}) | {accuracy - max(theirs[::2]):+.1f}",
            f"{error:.3g} ({claimed_error:.3g}) | {error / min(theirs[1::2]):.2f}",
            f"{coverage:.0f} | {f1:.2f}",
            sep=" | ",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
