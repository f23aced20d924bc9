"""From a learner's prediction to a forecast, which allows for the chance that a case has ended."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from casecast.forecast.continuations import continuations
from casecast.learners.base import Prediction, Predictor, Quantiles
from casecast.snapshots.prefixes import Rows, Seconds, cases_up_to
from casecast.snapshots.survival import INTERVAL, LEVELS, MEDIAN

QUANTILES = LEVELS[INTERVAL]
SURELY_ENDED = 0.02
"""Below this chance of going on, a case's second choices are not worth the whole model's time."""

Probabilities = Float[np.ndarray, "prefixes classes"]


@dataclass(frozen=True)
class Forecast:
    """What the predictor does not learn is NaN, or None."""

    next_activity: Probabilities
    next_time: Seconds
    """The median wait for the next event, if one comes."""
    remaining_time: Float[np.ndarray, "prefixes quantiles"]
    outcomes: Float[np.ndarray, "prefixes outcomes"]
    continuations: np.ndarray
    """A list of classes for each prefix."""
    running: Bool[np.ndarray, " prefixes"]
    """Their times and continuations assume that they go on."""


def forecast(
    predictor: Predictor,
    events: pl.DataFrame,
    rows: Rows,
    idle: Seconds,
    running: Bool[np.ndarray, " prefixes"],
    goes_on: Float[np.ndarray, " prefixes"],
) -> Forecast:
    """The forecast for the prefixes that end at `rows`, `idle` seconds after their end.

    `goes_on` is the chance of another event. Where it is NaN the predictor gives it, and may show
    that a case is not `running` after all.
    """
    ended = goes_on < SURELY_ENDED
    groups = np.flatnonzero(~ended), np.flatnonzero(ended)
    parts = (
        vars(_forecast(model, events, rows[at], idle[at], running[at], goes_on[at])).values()
        for model, at in zip((predictor, predictor.quickest), groups, strict=True)
    )
    back = np.concatenate(groups).argsort()
    return Forecast(*(np.concatenate(pair)[back] for pair in zip(*parts, strict=True)))


def _forecast(
    predictor: Predictor,
    events: pl.DataFrame,
    rows: Rows,
    idle: Seconds,
    running: np.ndarray,
    goes_on: np.ndarray,
) -> Forecast:
    targets, size = predictor.targets, len(rows)
    nothing = Prediction(np.zeros((0, len(targets.classes))))
    found = predictor.predict(*cases_up_to(events, rows), idle) if size else nothing
    goes_on = np.where(np.isnan(goes_on), 1 - found.next_activity[:, targets.end], goes_on)
    running, is_end = running & (goes_on >= 0.5), np.arange(len(targets.classes)) == targets.end
    steps = (found.next_activity.astype(float) + 1e-300) * ~is_end
    steps /= steps.sum(axis=1, keepdims=True)
    # The least chance keeps the second choices of an ended case in order.
    following = np.where(is_end, 1 - goes_on[:, None], steps * np.maximum(goes_on, 1e-12)[:, None])

    outcomes = np.full((size, len(targets.outcomes)), np.nan)
    if found.outcomes is not None:
        # An outcome is at least as likely as its coming next.
        is_outcome = np.array(targets.classes)[:, None] == np.array(targets.outcomes, str)
        outcomes = np.maximum(found.outcomes, steps @ is_outcome) * goes_on[:, None]
    wait, remaining = np.full(size, np.nan), np.full((size, len(QUANTILES)), np.nan)
    if found.next_time is not None and found.remaining_time is not None:
        # The next event is not due after the end.
        wait = np.minimum(found.next_time, found.remaining_time)[:, MEDIAN]
        remaining = _interval(found.remaining_time, np.where(running, 1, goes_on))
    ways = np.full(size, None)
    if found.states is not None:
        first = np.where(running[:, None], steps, following).argmax(axis=1)
        ways = np.fromiter(continuations(predictor, first, found.states), object)
    return Forecast(following, wait, remaining, outcomes, ways, running)


def _interval(remaining: Quantiles, goes_on: np.ndarray) -> Float[np.ndarray, "prefixes quantiles"]:
    """A case's chance of having ended lies at 0, and pushes the other quantiles down."""
    levels = 1 - (1 - QUANTILES) / np.maximum(goes_on, 1e-12)[:, None]
    places = np.interp(levels, [0, *LEVELS], np.arange(len(LEVELS) + 1))
    below, times = places.astype(int), np.pad(remaining, ((0, 0), (1, 0)))
    low, high = (np.take_along_axis(times, below + step, axis=1) for step in (0, 1))
    return low + (high - low) * (places - below)
