"""The forecast as users get it: one row a case."""

from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl

from casecast.features.event_features import DAY, prefix_lengths, seconds
from casecast.forecast.forecaster import Forecaster
from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.vocabulary import Vocabulary

LIKELIEST = 3
THEN = " > "
"""Stands between the activities of a continuation."""


def in_parts(events: pl.DataFrame, most: int) -> list[pl.DataFrame]:
    """The events, in parts of at most this many whole cases."""
    if events.height <= most:
        return [events]
    cuts = np.flatnonzero(prefix_lengths(events) == 1)[::most].tolist()
    return [events[start:end] for start, end in pairwise([*cuts, events.height])]


def forecast_table(
    forecaster: Forecaster,
    known: dict[str, Vocabulary],
    events: pl.DataFrame,
    running: pl.Series,
    moment: datetime | None,
    zone: str,
) -> pl.DataFrame:
    starts = np.flatnonzero(prefix_lengths(events) == 1)
    rows = np.append(starts[1:], events.height) - 1
    cases = events[CASE][rows]
    is_running = Vocabulary(running.to_list()).codes(cases) >= 0
    last = seconds(events[TIME])[rows]
    now = last if moment is None else np.where(np.isnan(last), np.nan, moment.timestamp())
    forecast = forecaster.forecast(events, rows, np.fmax(now - last, 0), is_running)
    classes = forecaster.encoder.classes
    names, following = pl.Series(classes), forecast.log_probabilities
    ranking = np.argsort(-following, axis=1, kind="stable")[:, :LIKELIEST]
    probabilities = np.exp(np.take_along_axis(following, ranking, axis=1))

    columns = {"case": cases}
    for rank in range(ranking.shape[1]):
        suffix = f"_{rank + 1}" if rank else ""
        columns[f"next_activity{suffix}"] = names[ranking[:, rank]]
        columns[f"probability{suffix}"] = pl.Series(probabilities[:, rank])

    # For a case without times, or with a model that learned none, these are empty.
    due = np.where(ranking[:, 0] == classes.index(END), np.nan, now + np.ceil(forecast.gap))
    columns["next_due"] = _times(due, zone)
    low, median, high = np.where(np.isnan(now), np.nan, forecast.remaining.T / DAY)
    for suffix, days in (("", median), ("_low", low), ("_high", high)):
        columns[f"remaining_days{suffix}"] = pl.Series(days, nan_to_null=True)

    paths = forecaster.continuations(following, forecast.states)
    texts = [THEN.join(classes[step] for step in path) for path in paths]
    columns["continuation"] = pl.Series(texts, dtype=pl.String)
    for activity, chances in zip(forecaster.questions.outcomes, forecast.outcomes.T, strict=True):
        columns[f"chance_{activity}"] = pl.Series(chances)
    columns["last_activity"] = events[ACTIVITY][rows]
    columns["as_of"] = _times(now, zone)
    columns["running"] = pl.Series(is_running)
    for name, new in _new(events, known).items():
        columns[name] = pl.Series(np.add.reduceat(new, starts, dtype=np.int64))
    return pl.DataFrame(columns)


def _new(events: pl.DataFrame, known: dict[str, Vocabulary]) -> dict[str, np.ndarray]:
    """For each event, how many activities and values the model's log did not have."""
    new = {
        name: (vocabulary.codes(events[name]) < 0) & events[name].is_not_null().to_numpy()
        for name, vocabulary in known.items()
        if name in events
    }
    activities = new.pop(ACTIVITY)
    return {"new_activities": activities, "new_values": sum(new.values(), 0 * activities)}


def _times(seconds: np.ndarray, zone: str) -> pl.Series:
    microseconds = pl.Series(np.round(seconds * 1e6), nan_to_null=True).cast(pl.Int64)
    return microseconds.cast(pl.Datetime("us", zone))
