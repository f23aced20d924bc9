"""Forecasting with a network of format 1, whose times and outcomes count from the last event.

It never saw an idle time, so its answers are conditioned on that afterwards.
"""

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from casecast.forecast.continuations import continuations
from casecast.forecast.forecaster import QUANTILES, Forecast, Probabilities
from casecast.learners.network import NetworkPredictor
from casecast.snapshots.prefixes import Rows, Seconds
from casecast.snapshots.survival import SurvivalCurves
from casecast.snapshots.targets import Targets


def forecast_as_format_1(
    predictor: NetworkPredictor,
    events: pl.DataFrame,
    rows: Rows,
    idle: Seconds,
    running: Bool[np.ndarray, " prefixes"],
    stated: Bool[np.ndarray, " prefixes"],
) -> Forecast:
    """Idleness is evidence that a case has ended, unless it is `running`. `stated` settles it."""
    targets, (before, binary, states) = predictor.targets, predictor.outputs(events, rows, idle)
    is_end = np.arange(len(targets.classes)) == targets.end
    ruled_out = (is_end == running[:, None]) & stated[:, None]
    wait_logits, remaining_logits, outcome_logits = targets.split(binary)
    now = _normalised(_log(before), ruled_out)
    wait, remaining = np.full(len(rows), np.nan), np.full((len(rows), len(QUANTILES)), np.nan)
    if targets.next_time:
        waits = SurvivalCurves(targets.next_time, wait_logits, idle)
        evidence = np.where(running, 0, waits.cumulative_hazard)[:, None]
        now = _normalised(_log(before) - evidence * ~is_end, ruled_out)
        ends = SurvivalCurves(targets.remaining_time, remaining_logits, idle)
        wait, remaining = _durations(waits, ends, now, targets.end)
    chances, paths = (
        _chances(targets, outcome_logits, before, now),
        continuations(predictor, now.argmax(axis=1), states),
    )
    return Forecast(now, wait, remaining, chances, np.fromiter(paths, object), running)


def _normalised(scores: np.ndarray, ruled_out: np.ndarray) -> Probabilities:
    scores = np.where(ruled_out, -np.inf, scores)
    return np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))


def _log(probabilities: Probabilities) -> Probabilities:
    return np.log(np.maximum(probabilities, 1e-300, dtype=float))


def _going_on(probabilities: Probabilities, end: int) -> Float[np.ndarray, "prefixes 1"]:
    return np.maximum(1 - probabilities[:, [end]], 1e-12)


def _chances(
    targets: Targets, logits: np.ndarray, before: Probabilities, now: Probabilities
) -> Float[np.ndarray, "prefixes outcomes"]:
    """An outcome is at least as likely as its coming next, and at most as the case going on."""
    went_on, goes_on = _going_on(before, targets.end), _going_on(now, targets.end)
    is_outcome = np.array(targets.classes)[:, None] == np.array(targets.outcomes, str)
    return np.clip(np.exp(-np.logaddexp(0, -logits)) * goes_on / went_on, now @ is_outcome, goes_on)


def _durations(
    waits: SurvivalCurves, ends: SurvivalCurves, now: Probabilities, end: int
) -> tuple[Seconds, Float[np.ndarray, "prefixes quantiles"]]:
    # The curves are those of a case that goes on. Its chance of having ended lies at 0.
    shares = np.maximum(1 - (1 - QUANTILES) / _going_on(now, end), 0)
    found = waits.quantiles(np.column_stack([shares, np.full(len(shares), 0.5)]))
    wait, remaining = found[:, -1], np.maximum(ends.quantiles(shares), found[:, :-1]) * (shares > 0)
    # Where a case is expected to go on, its next event is not due after its expected end.
    goes_on = now.argmax(axis=1) != end
    return np.where(goes_on, np.minimum(wait, remaining[:, 1]), wait), remaining
