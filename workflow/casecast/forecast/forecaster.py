"""An encoder and a network with several heads: from prefixes to forecasts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from jaxtyping import Bool, Float, Int

from casecast.features.clusters import Clusters
from casecast.features.encoding import Encoder
from casecast.features.event_features import prefix_lengths
from casecast.forecast.continuations import continuations
from casecast.forecast.questions import Questions
from casecast.logs.schema import ACTIVITY, END
from casecast.network.cases import Cases
from casecast.network.network import TrainedNetwork
from casecast.network.numpy_inference import Eager, States
from casecast.network.probabilities import log_softmax
from casecast.snapshots.survival import Curves, Seconds

QUANTILES = np.array([0.1, 0.5, 0.9])
MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class Forecast:
    log_probabilities: Float[np.ndarray, "prefixes classes"]
    gap: Seconds
    """The median wait for the next event, if one comes. NaN without times, as is `remaining`."""
    remaining: Float[np.ndarray, "prefixes quantiles"]
    outcomes: Float[np.ndarray, "prefixes outcomes"]
    states: States


@dataclass(frozen=True)
class Forecaster:
    encoder: Encoder
    clusters: Clusters | None
    trained: TrainedNetwork
    questions: Questions
    longest: int
    """The most events in a continuation."""

    @property
    def attributes(self) -> list[str]:
        """Those that a log must have."""
        encoded = self.encoder.used([*self.encoder.case_attributes, *self.encoder.attributes])
        return list(dict.fromkeys(encoded + (self.clusters.attributes if self.clusters else [])))

    @property
    def capacity(self) -> int:
        """The most prefixes to forecast at once, as each takes memory for every class."""
        return MOST_CELLS // len(self.encoder.classes)

    @cached_property
    def _eager(self) -> Eager:
        return Eager(self.trained)

    def forecast(
        self,
        events: pl.DataFrame,
        rows: Int[np.ndarray, " prefixes"],
        idle: Seconds,
        running: Bool[np.ndarray, " prefixes"] | bool = False,
    ) -> Forecast:
        """The forecast for the prefixes that end at `rows`, `idle` seconds after their end.

        Idleness is evidence that a case has ended, unless it is known to be `running`.
        """
        labels = self.clusters.assign(events) if self.clusters else None
        inputs = self.encoder.encode(events, labels)
        cases = Cases(inputs.columns, inputs.weights, prefix_lengths(events))
        logits, states = self._eager.read(cases, rows)
        logits = logits.astype(np.float64)
        classes = self.encoder.classes
        end = classes.index(END)
        at_last_event = following = log_softmax(logits[:, : len(classes)])
        gap_logits, remaining_logits, outcomes = self.questions.split(logits[:, len(classes) :])
        gap, remaining = np.full(len(rows), np.nan), np.full((len(rows), len(QUANTILES)), np.nan)
        if self.questions.timed:
            gaps = Curves(self.questions.gap, gap_logits, idle)
            evidence = np.outer(np.where(running, 0, gaps.surprise), np.arange(len(classes)) != end)
            following = log_softmax(at_last_event - evidence)
            rests = Curves(self.questions.remaining, remaining_logits, idle)
            gap, remaining = _durations(gaps, rests, following, end)
        chances = self._chances(outcomes, at_last_event, following)
        return Forecast(following, gap, remaining, chances, states)

    def _chances(self, logits: np.ndarray, before: np.ndarray, now: np.ndarray) -> np.ndarray:
        """An outcome is at least as likely as its coming next, and at most as the case going on."""
        classes = self.encoder.classes
        went_on, goes_on = (_going_on(found, classes.index(END)) for found in (before, now))
        is_outcome = np.array(classes)[:, None] == np.array(self.questions.outcomes, str)
        chances = np.exp(-np.logaddexp(0, -logits)) * goes_on / went_on
        return np.clip(chances, np.exp(now) @ is_outcome, goes_on)

    def continuations(self, following: np.ndarray, states: np.ndarray) -> list[list[int]]:
        """The likeliest classes to come. Future events are known by their activity alone."""
        activities, classes = self.encoder.fields[ACTIVITY].width, self.encoder.classes

        def step(states: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            known = (chosen < activities)[:, None]
            logits, states = self._eager.extend(states, chosen[:, None] * known, known)
            return log_softmax(logits[:, : len(classes)]), states

        return continuations(following, states, step, classes.index(END), self.longest)


def _going_on(following: np.ndarray, end: int) -> Float[np.ndarray, "prefixes 1"]:
    return np.maximum(-np.expm1(following[:, [end]]), 1e-12)


def _durations(
    gaps: Curves, rests: Curves, following: np.ndarray, end: int
) -> tuple[Seconds, Float[np.ndarray, "prefixes quantiles"]]:
    # The curves are those of a case that goes on. Its chance of having ended lies at 0.
    shares = np.maximum(1 - (1 - QUANTILES) / _going_on(following, end), 0)
    waits = gaps.quantiles(np.column_stack([shares, np.full(len(shares), 0.5)]))
    gap, remaining = waits[:, -1], np.maximum(rests.quantiles(shares), waits[:, :-1]) * (shares > 0)
    # Where a case is expected to go on, its next event is not due after its expected end.
    goes_on = following.argmax(axis=1) != end
    return np.where(goes_on, np.minimum(gap, remaining[:, 1]), gap), remaining
