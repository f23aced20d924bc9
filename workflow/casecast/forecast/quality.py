"""How good a forecaster is on a fold's test cases, each figure beside a simple baseline's."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from jaxtyping import Bool
from rapidfuzz.distance import DamerauLevenshtein

from casecast.features.event_features import DAY, seconds
from casecast.forecast.continuations import continuations
from casecast.forecast.forecaster import Forecast, Forecaster
from casecast.forecast.manifest import Figure
from casecast.forecast.questions import Future
from casecast.learners.ngram import NGram, contexts_of
from casecast.logs.schema import ACTIVITY, END, TIME
from casecast.snapshots.splits import Fold
from casecast.vocabulary import Vocabulary

MOST_PREFIXES = 100_000
MOST_CONTINUATIONS = 2_000
SLOW = 0.9
"""A slow case takes longer than this share of the finished ones."""
_BY_ACTIVITY = "by last activity"
_VALUE = pl.col("value")


def assess(forecaster: Forecaster, fold: Fold, seed: int) -> list[Figure]:
    """Each prefix is forecast as of its own last event."""
    return list(_Assessment(forecaster, fold, seed).figures())


def settled(fold: Fold) -> Bool[np.ndarray, " prefixes"]:
    """The test prefixes of finished cases that started early enough for a slow one to finish.

    Among cases that started later, only the quick ones have finished.
    """
    future, time = Future.of(fold), seconds(fold.events[TIME])
    finished = future.finished & (fold.prefixes["part"] == "test").to_numpy()
    if not finished.any() or np.isnan(time).all():
        return finished
    lengths = fold.prefixes["length"].to_numpy()
    start = time[np.arange(len(time)) + 1 - lengths]
    durations = (time[future.last] - start)[future.finished & (lengths == 1)]
    return finished & (start + np.quantile(np.nan_to_num(durations), SLOW) <= np.nanmax(time))


class _Assessment:
    def __init__(self, forecaster: Forecaster, fold: Fold, seed: int) -> None:
        self.forecaster, self.fold, self.future = forecaster, fold, Future.of(fold)
        prefixes, self.classes = fold.prefixes, Vocabulary(forecaster.encoder.classes)
        self.activities = self.classes.codes(fold.events[ACTIVITY])
        self.labels = self.classes.codes(prefixes["next"])
        self.contexts = contexts_of(self.activities, prefixes["length"].to_numpy())
        self.train, validation, test = (
            np.flatnonzero((prefixes["part"] == part) & prefixes["scored"])
            for part in ("train", "validation", "test")
        )
        most = min(MOST_PREFIXES, forecaster.capacity)
        self.test = np.random.default_rng(seed).permutation(test)[:most]
        ngram = NGram.fit(self.contexts[self.train], self.labels[self.train], len(self.classes))
        self.ngram, _ = ngram.pruned(self.contexts[validation], self.labels[validation])

    def figures(self) -> Iterator[Figure]:
        test = self.test
        tested = self.fold.prefixes["part"] == "test"
        events, places = self.fold.events.filter(tested), np.cumsum(tested.to_numpy()) - 1
        forecast = self.forecaster.forecast(events, places[test], np.zeros(len(test)))
        guesses = forecast.log_probabilities, self.ngram.predict(self.contexts[test])
        hits = (np.mean(guess.argmax(axis=1) == self.labels[test]) for guess in guesses)
        yield Figure.of("Next activity: accuracy", hits, "n-gram", "share", len(test))

        chosen = np.flatnonzero(settled(self.fold)[test])
        if not len(chosen):
            return
        yield self._similarity(forecast, chosen[:MOST_CONTINUATIONS])
        if self.forecaster.questions.timed:
            yield from self._durations(forecast, chosen)
        yield from self._outcomes(forecast, chosen)

    def _outcomes(self, forecast: Forecast, chosen: np.ndarray) -> Iterator[Figure]:
        future, rows, outcomes = self.future, self.test[chosen], self.forecaster.questions.outcomes
        for activity, ours in zip(outcomes, forecast.outcomes[chosen].T, strict=True):
            occurs = future.still_occurs(self.fold.events, activity)
            if 0 < occurs[rows].sum() < len(rows):
                usual = self._by_last_activity(occurs, future.finished, rows, _VALUE.mean())
                areas = (area_under_curve(occurs[rows], chances) for chances in (ours, usual))
                name = f"{activity} still occurs: AUC"
                yield Figure.of(name, areas, f"share {_BY_ACTIVITY}", "", len(rows))

    def _similarity(self, forecast: Forecast, chosen: np.ndarray) -> Figure:
        def step(contexts: np.ndarray, added: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            contexts = np.column_stack([added, contexts[:, :-1]])
            return following(contexts), contexts

        def following(contexts: np.ndarray) -> np.ndarray:
            return np.log(self.ngram.predict(contexts) + 1e-30)

        rows, end = self.test[chosen], self.classes.values.index(END)
        actual = [self.labels[row : self.future.last[row] + 1].tolist() for row in rows]
        contexts, longest = self.contexts[rows], self.forecaster.longest
        ours = self.forecaster.continuations(
            forecast.log_probabilities[chosen], forecast.states[chosen]
        )
        theirs = continuations(following(contexts), contexts, step, end, longest)
        similarities = (
            np.mean(list(map(DamerauLevenshtein.normalized_similarity, paths, actual)))
            for paths in (ours, theirs)
        )
        name = "Continuation: Damerau-Levenshtein similarity"
        return Figure.of(name, similarities, "n-gram", "", len(rows))

    def _durations(self, forecast: Forecast, chosen: np.ndarray) -> Iterator[Figure]:
        future, rows = self.future, self.test[chosen]

        def error(
            name: str, truth: np.ndarray, known: np.ndarray, ours: np.ndarray, at: np.ndarray
        ) -> Figure:
            usual = self._by_last_activity(truth, known, at, _VALUE.median())
            errors = (np.abs(guess - truth[at]).mean() / DAY for guess in (ours, usual))
            return Figure.of(name, errors, f"median {_BY_ACTIVITY}", "days", len(at))

        if (going_on := future.followed[rows]).any():
            gaps, name = forecast.gap[chosen][going_on], "Next event: mean absolute error"
            yield error(name, future.gap, future.followed, gaps, rows[going_on])

        remaining = np.nan_to_num(future.remaining)
        low, median, high = forecast.remaining[chosen].T
        yield error("Remaining time: mean absolute error", remaining, future.finished, median, rows)
        bounds = (_VALUE.quantile(share) for share in (0.1, 0.9))
        usual = [self._by_last_activity(remaining, future.finished, rows, q) for q in bounds]
        covered = (
            np.mean((lower <= remaining[rows]) & (remaining[rows] <= upper))
            for lower, upper in ((low, high), usual)
        )
        name = "Remaining time: coverage of the 80% interval"
        yield Figure.of(name, covered, f"quantiles {_BY_ACTIVITY}", "share", len(rows))

    def _by_last_activity(
        self, values: np.ndarray, known: np.ndarray, rows: np.ndarray, statistic: pl.Expr
    ) -> np.ndarray:
        """For `rows`, a statistic of the training prefixes that end in the same activity."""
        taught = self.train[known[self.train]]
        seen = pl.DataFrame({"value": values[taught] * 1.0, "activity": self.activities[taught]})
        found = np.full(len(self.classes) + 1, seen.select(statistic).item() or 0.0)
        groups = seen.group_by("activity").agg(statistic)
        found[groups["activity"]] = groups["value"]
        return found[self.activities[rows]]


def area_under_curve(actual: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a prefix with the outcome scores above one without; ties count half."""
    ranks, positives = pl.Series(scores).rank().to_numpy(), actual.sum()
    return (ranks[actual].mean() - (positives + 1) / 2) / (len(actual) - positives)
