"""Choosing a blend's weights, by how its members would have done since a past date.

The members of that date forecast the cases that were open on the days after it. Weights that were
chosen on validation cases would favour a member that has learned what was special about their
days. Only a log without a past date falls back on those.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

import numpy as np

from casecast.learners.base import Past, Prediction, Predictor, Quantiles, TrainingData
from casecast.learners.blend.mixing import Weights, geometric_mean, mean, widened
from casecast.logs.schema import TIME
from casecast.snapshots.landmarks.examples import Landmarks
from casecast.snapshots.landmarks.moments import Moments, at_events, while_waiting
from casecast.snapshots.prefixes import Seconds, cases_up_to, seconds
from casecast.snapshots.survival import INTERVAL, LEVELS, MEDIAN
from casecast.snapshots.targets import Targets

SCORED = 2500
"""The number of forecasts that each set of weights is chosen on."""
BLENDS = np.array([tenths for tenths in product(range(11), repeat=3) if sum(tenths) == 10]) / 10
TOLERANCE = 0.01
"""Blends whose loss is within about this share of the least are averaged. Few cases widen it."""
USUAL, SHRINKAGE = [0.5, 0.5, 0.0], 0.3
"""One past period can mislead, so this much of the weights is the network's and the trees'."""
SPREADS = np.geomspace(0.7, 1.7, 19)

Loss = Callable[[Any], float]


def weigh(data: TrainingData, members: list[Predictor], past: Past | None) -> list[Weights]:
    """For cases at their last event, and for waiting ones."""
    fold, random = data.known, np.random.default_rng(data.settings.seed)
    time = seconds(fold.events[TIME])
    if past:
        earliest, members = past.as_of - time, past.predictors
    else:
        earliest = np.where((fold.prefixes["part"] == "validation").to_numpy(), -1, np.inf)
    draws = (
        at_events(fold.examples[earliest[fold.examples] < 0], SCORED, random),
        while_waiting(fold.durations, SCORED, power=1, earliest=earliest),
    )
    return [_weigh(data, members, moments, random) for moments in draws]


def _weigh(
    data: TrainingData, members: list[Predictor], moments: Moments, random: np.random.Generator
) -> Weights:
    fold, targets = data.known, data.targets
    if not len(moments.rows):
        return Weights(USUAL, USUAL, USUAL, USUAL, [1, 1])
    examples = Landmarks.of(fold, targets, moments, random)
    asked = *cases_up_to(fold.events, moments.rows), moments.idle
    found = (_renumbered(member.predict(*asked), member.targets, targets) for member in members)
    following, wait, remaining, outcomes, _ = zip(*found, strict=True)
    tolerance = TOLERANCE + 1 / fold.prefixes["case"][moments.rows].n_unique()

    def best(loss: Loss) -> list[float]:
        return _near_best(BLENDS, loss, tolerance, np.array(USUAL)).tolist()

    of_activity = best(_log_loss(following, examples))
    of_outcomes = best(_brier_score(outcomes, examples))
    if any(quantiles is None for quantiles in wait):
        return Weights(of_activity, USUAL, USUAL, of_outcomes, [1, 1])
    follow_up = data.recency.now - examples.time
    of_wait = best(_median_error(wait, examples.wait, follow_up))
    of_remaining = best(_median_error(remaining, examples.remaining, follow_up))
    blended = geometric_mean(of_remaining, remaining)
    sides = (
        _bound_error(blended, examples.remaining, follow_up, level)
        for level in INTERVAL[::2].tolist()
    )
    spread = [float(_near_best(SPREADS, loss, tolerance, 1.0)) for loss in sides]
    return Weights(of_activity, of_wait, of_remaining, of_outcomes, spread)


def _near_best(
    options: np.ndarray, loss: Loss, tolerance: float, usual: np.ndarray | float
) -> np.ndarray:
    """The mean of the options that are about as good as the best, which is steadier than it."""
    losses = np.array([loss(option) for option in options])
    merits = np.exp((losses.min() - losses) / (tolerance * losses.min() + 1e-9))
    return SHRINKAGE * usual + (1 - SHRINKAGE) * (merits @ options) / merits.sum()


def _log_loss(chances: Sequence[np.ndarray], examples: Landmarks) -> Loss:
    """Of what was seen: an activity, or a wait so far."""
    known, (waiting, partial) = np.flatnonzero(examples.labels >= 0), examples.partial_labels
    seen = [
        np.append(each[known, examples.labels[known]], (each[waiting] * partial).sum(axis=1))
        for each in chances
    ]
    return lambda shares: -np.log(0.999 * mean(shares, seen) + 1e-3).sum()


def _brier_score(chances: Sequence[np.ndarray], examples: Landmarks) -> Loss:
    known = examples.outcomes >= 0
    return lambda shares: np.square(mean(shares, chances) - examples.outcomes)[known].sum()


def _median_error(quantiles: Sequence[Quantiles], actual: Seconds, follow_up: Seconds) -> Loss:
    medians = [each[:, MEDIAN] for each in quantiles]
    return lambda shares: _pinball(geometric_mean(shares, medians), actual, follow_up, 0.5)


def _bound_error(quantiles: Quantiles, actual: Seconds, follow_up: Seconds, level: int) -> Loss:
    return lambda by: _pinball(
        widened(quantiles, by, by)[:, level], actual, follow_up, LEVELS[level]
    )


def _pinball(forecast: Seconds, actual: Seconds, follow_up: Seconds, level: float) -> float:
    """The quantile loss. Both times are cut where the log ends, so censoring cannot bias it."""
    error = np.minimum(actual, follow_up) - np.minimum(forecast, follow_up)
    return float(np.nansum(np.maximum(level * error, (level - 1) * error)))


def _renumbered(found: Prediction, then: Targets, now: Targets) -> Prediction:
    """With today's classes. One that was not known then had no chance."""
    numbers = {name: number for number, name in enumerate(then.classes)}
    padded = np.pad(found.next_activity, ((0, 0), (0, 1)))
    return found._replace(next_activity=padded[:, [numbers.get(name, -1) for name in now.classes]])
