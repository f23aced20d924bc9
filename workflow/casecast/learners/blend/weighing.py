"""Choosing a blend's weights, by how its members would have done since a past date.

The members of that date forecast the cases that were open on the days after it. Weights that were
chosen on validation cases would favour a member that has learned what was special about their
days. Only a log without a past date falls back on those.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from casecast.learners.base import Past, Prediction, Predictor, TrainingData
from casecast.learners.blend.mixing import Weights, geometric_mean, mean, widened
from casecast.logs.schema import TIME
from casecast.snapshots.landmarks.examples import Landmarks
from casecast.snapshots.landmarks.moments import Moments, at_events, while_waiting
from casecast.snapshots.prefixes import Seconds, cases_up_to, seconds
from casecast.snapshots.survival import INTERVAL, LEVELS, MEDIAN
from casecast.snapshots.targets import Targets

SCORED = 2500
"""The number of forecasts that each set of weights is chosen on."""
STEPS = 10
TOLERANCE = 0.01
"""Blends whose loss is within about this share of the least are averaged. Few cases widen it."""
USUAL, SHRINKAGE = [0.5, 0.5, 0.0], 0.3
"""One past period can mislead, so this much of the weights is the network's and the trees'."""
SPREADS = np.geomspace(0.7, 1.7, 19)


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
    examples, (events, rows) = (
        Landmarks.of(fold, targets, moments, random),
        cases_up_to(fold.events, moments.rows),
    )
    found = [
        _renumbered(m.predict(events, rows, moments.idle), m.targets, targets) for m in members
    ]
    following, wait, remaining, outcomes, _ = zip(*found, strict=True)
    tolerance = TOLERANCE + 1 / fold.prefixes["case"][moments.rows].n_unique()
    blends = np.array(
        [s for s in product(range(STEPS + 1), repeat=len(members)) if sum(s) == STEPS]
    )

    def best(loss: Callable[[np.ndarray], float]) -> list[float]:
        return _near_best(blends / STEPS, loss, tolerance, np.array(USUAL)).tolist()

    # The chance that each member gave to what was seen: an activity, or a wait so far.
    known, (waiting, partial) = np.flatnonzero(examples.labels >= 0), examples.partial_labels
    seen = [
        np.append(p[known, examples.labels[known]], (p[waiting] * partial).sum(axis=1))
        for p in following
    ]
    of_activity = best(lambda shares: -np.log(0.999 * mean(shares, seen) + 1e-3).sum())
    labelled = examples.outcomes >= 0
    of_outcomes = best(
        lambda shares: np.square(mean(shares, outcomes) - examples.outcomes)[labelled].sum()
    )
    if any(quantiles is None for quantiles in wait):
        return Weights(of_activity, USUAL, USUAL, of_outcomes, [1, 1])

    follow_up = data.recency.now - examples.time

    def of_time(quantiles: Sequence[np.ndarray], actual: Seconds) -> list[float]:
        medians = [each[:, MEDIAN] for each in quantiles]
        return best(
            lambda shares: _pinball(geometric_mean(shares, medians), actual, follow_up, 0.5)
        )

    of_wait, of_remaining = of_time(wait, examples.wait), of_time(remaining, examples.remaining)
    blended = geometric_mean(of_remaining, remaining)

    def spread(level: int) -> float:
        def loss(factor: float) -> float:
            bound = widened(blended, factor, factor)[:, level]
            return _pinball(bound, examples.remaining, follow_up, LEVELS[level])

        return float(_near_best(SPREADS, loss, tolerance, 1.0))

    return Weights(
        of_activity, of_wait, of_remaining, of_outcomes, [spread(INTERVAL[0]), spread(INTERVAL[-1])]
    )


def _near_best(
    options: np.ndarray, loss: Callable, tolerance: float, usual: np.ndarray | float
) -> np.ndarray:
    """The mean of the options that are about as good as the best, which is steadier than it."""
    losses = np.array([loss(option) for option in options])
    merits = np.exp((losses.min() - losses) / (tolerance * losses.min() + 1e-9))
    return SHRINKAGE * usual + (1 - SHRINKAGE) * (merits @ options) / merits.sum()


def _pinball(forecast: Seconds, actual: Seconds, follow_up: Seconds, level: float) -> float:
    """The quantile loss. Both times are cut where the log ends, so censoring cannot bias it."""
    error = np.minimum(actual, follow_up) - np.minimum(forecast, follow_up)
    return float(np.nansum(np.maximum(level * error, (level - 1) * error)))


def _renumbered(found: Prediction, then: Targets, now: Targets) -> Prediction:
    """With today's classes. One that was not known then had no chance."""
    numbers = {name: number for number, name in enumerate(then.classes)}
    padded = np.pad(found.next_activity, ((0, 0), (0, 1)))
    return found._replace(next_activity=padded[:, [numbers.get(name, -1) for name in now.classes]])
