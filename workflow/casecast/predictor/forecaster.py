"""An encoder and a network with several heads: from prefixes to forecasts."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.features.clusters import Clusters
from casecast.features.encoding import Encoder
from casecast.features.signals import prefix_lengths
from casecast.logs.schema import ACTIVITY, END
from casecast.model.cases import Cases
from casecast.model.inference import extend, log_softmax, logits_and_states
from casecast.model.network import TrainedNetwork
from casecast.predictor.continuations import continuations
from casecast.predictor.durations import Seconds
from casecast.predictor.questions import Questions

QUANTILES = np.array([0.1, 0.5, 0.9])


@dataclass(frozen=True)
class Forecast:
    log_probabilities: Float[np.ndarray, "prefixes classes"]
    gap: Seconds
    """The median wait for the next event, if one comes. NaN without times, as is `remaining`."""
    remaining: Float[np.ndarray, "prefixes quantiles"]
    outcomes: Float[np.ndarray, "prefixes outcomes"]
    states: Float[np.ndarray, "prefixes layers state"]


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
        clustered = self.clusters.attributes if self.clusters else []
        return [*self.encoder.case_attributes, *self.encoder.attributes, *clustered]

    def forecast(
        self, events: pl.DataFrame, rows: Int[np.ndarray, " prefixes"], idle: Seconds
    ) -> Forecast:
        """The forecast for the prefixes that end at `rows`, `idle` seconds after their end."""
        inputs = self.encoder.encode(
            events, self.clusters.assign(events) if self.clusters else None
        )
        cases = Cases(inputs.columns, inputs.weights, prefix_lengths(events))
        logits, states = logits_and_states(self.trained, cases, rows)
        classes = self.encoder.classes
        following = log_softmax(logits[:, : len(classes)])
        gap, remaining, outcomes = self.questions.split(logits[:, len(classes) :])
        going_on = -np.expm1(following[:, [classes.index(END)]].astype(np.float64))
        chances = np.exp(-np.logaddexp(0, -outcomes))
        if not self.questions.timed:
            unknown = np.full((len(rows), len(QUANTILES)), np.nan)
            return Forecast(following, unknown[:, 0], unknown, chances, states)
        # The curves are those of a case that goes on. Its chance of having ended lies at 0.
        shares = np.maximum(1 - (1 - QUANTILES) / np.maximum(going_on, 1e-12), 0)
        halves = np.full((len(rows), 1), 0.5)
        gaps = self.questions.gap.quantiles(gap, np.hstack([shares, halves]), idle)
        left = np.maximum(self.questions.remaining.quantiles(remaining, shares, idle), gaps[:, :-1])
        return Forecast(following, gaps[:, -1], left * (shares > 0), chances, states)

    def continuations(self, following: np.ndarray, states: np.ndarray) -> list[list[int]]:
        """The likeliest classes to come. Future events are known by their activity alone."""
        activities, classes = self.encoder.fields[ACTIVITY].width, self.encoder.classes

        def step(states: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            known = (chosen < activities)[:, None]
            logits, states = extend(self.trained, states, chosen[:, None] * known, known)
            return log_softmax(logits[:, : len(classes)]), states

        return continuations(following, states, step, classes.index(END), self.longest)
