"""What followed each drawn moment. Every target counts from the moment, not from the last event."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Bool, Int

from casecast.logs.schema import ACTIVITY, TIME
from casecast.snapshots.landmarks.life_table import LifeTable
from casecast.snapshots.landmarks.moments import Moments
from casecast.snapshots.prefixes import Rows, Seconds, seconds
from casecast.snapshots.splits import Fold
from casecast.snapshots.survival import SurvivalCurves, TimeBins
from casecast.snapshots.targets import PartialLabels, Targets
from casecast.snapshots.transitions import Codes


@dataclass(frozen=True)
class Landmarks:
    rows: Rows
    idle: Seconds
    time: Seconds
    """The moment, in seconds since 1970."""
    last: Codes
    held_out: Bool[np.ndarray, " landmarks"]
    """Whether its case is a validation case."""
    labels: Codes
    """The next activity, or -1 where it has not come yet."""
    partial_labels: PartialLabels
    """For those that are still waiting, each class's chance of taking so long."""
    wait: Seconds
    remaining: Seconds
    """Like `wait`, NaN where the case does not go on, and imputed where it is censored."""
    outcomes: Int[np.ndarray, "landmarks outcomes"]
    """1, 0, or -1 where the case is running, or does not go on."""

    @classmethod
    def of(
        cls, fold: Fold, targets: Targets, moments: Moments, random: np.random.Generator
    ) -> Self:
        (rows, idle), seen = moments, fold.durations
        last = targets.codes(fold.events[ACTIVITY][rows])
        delay = np.maximum(seen.delay[rows] - idle, 0)

        def completed(bins: TimeBins, durations: Seconds, ended: np.ndarray) -> Seconds:
            durations, ended = durations[rows] - idle, ended[rows]
            censored = ~ended & ~np.isnan(durations)
            if bins and censored.any():
                labels = bins.labels(durations, ended, delay)
                table = LifeTable.fit(last, idle, labels, 1.0, len(targets.classes))
                logits = table(last[censored], idle[censored])
                durations[censored] += _draw(bins, logits, durations[censored], random)
            return durations

        return cls(
            rows,
            idle,
            time=seconds(fold.events[TIME][rows]) + idle,
            last=last,
            held_out=(fold.prefixes["part"][rows] == "validation").to_numpy(),
            labels=targets.labels(fold)[rows],
            partial_labels=targets.partial_labels(fold, rows, idle),
            wait=completed(targets.next_time, seen.wait, seen.followed),
            remaining=completed(targets.remaining_time, seen.remaining, seen.finished),
            outcomes=targets.outcome_labels(fold)[rows],
        )

    def binary_labels(self, targets: Targets) -> Int[np.ndarray, "landmarks binary_outputs"]:
        ended, no_delay = np.ones(len(self.rows), bool), np.zeros(len(self.rows))
        times = (targets.next_time, self.wait), (targets.remaining_time, self.remaining)
        labels = [bins.labels(np.minimum(t, bins.longest), ended, no_delay) for bins, t in times]
        return np.column_stack([*labels, self.outcomes])


def _draw(
    bins: TimeBins, logits: np.ndarray, outlasted: Seconds, random: np.random.Generator
) -> Seconds:
    """How much longer each duration lasts, given that it ends within the bins.

    Left censored, these would teach a flexible learner that whatever is recent, such as this year's
    price, means waiting for ever. Imputed, they pull it towards the life table instead.
    """
    curves = SurvivalCurves(bins, logits, outlasted)
    shares = random.random(len(logits)) * curves.chance_of_ending
    return curves.quantiles(shares[:, None])[:, 0]
