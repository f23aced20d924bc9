"""The forecast as users get it: one row a case."""

from itertools import pairwise

import numpy as np
import polars as pl

from casecast.forecast.forecaster import forecast
from casecast.learners.base import Predictor
from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.snapshots.prefixes import DAY, last_rows, seconds
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.targets import likeliest
from casecast.vocabulary import Vocabulary

THEN = " > "
"""Stands between the activities of a continuation."""
MOST_CELLS = 20_000_000
"""Cases times classes. More cases are forecast in parts, to bound the memory."""


def forecast_table(
    predictor: Predictor, known: dict[str, Vocabulary], snapshot: Snapshot, zone: str
) -> pl.DataFrame:
    events, most = snapshot.events, MOST_CELLS // len(predictor.targets.classes)
    cuts = [0, *(last_rows(events)[most - 1 : -1 : most] + 1).tolist(), events.height]
    parts = (events[start:end] for start, end in pairwise(cuts))
    return pl.concat(_table(predictor, known, snapshot, part, zone) for part in parts)


def as_text(table: pl.DataFrame) -> pl.DataFrame:
    """With continuations as users get them, and no longer as lists."""
    return table.with_columns(pl.col(pl.List(pl.String)).list.join(THEN))


def _table(
    predictor: Predictor,
    known: dict[str, Vocabulary],
    snapshot: Snapshot,
    events: pl.DataFrame,
    zone: str,
) -> pl.DataFrame:
    rows, targets = last_rows(events), predictor.targets
    cases, now = events[CASE][rows], seconds(events[TIME][rows])
    running, idle = cases.is_in(snapshot.running.implode()), np.zeros(len(rows))
    if snapshot.as_of:
        idle = np.fmax(snapshot.as_of.timestamp() - now, 0)
        now = np.where(np.isnan(now), np.nan, snapshot.as_of.timestamp())
    found = forecast(predictor, events, rows, idle, running.to_numpy())
    columns = {"case": cases} | likeliest(targets.classes, found.next_activity).to_dict()

    # For a case without times, or with a model that learned none, these are empty.
    due = np.where(columns["next_activity"] == END, np.nan, now + np.ceil(found.next_time))
    columns["next_due"] = _times(due, zone)
    low, median, high = np.where(np.isnan(now), np.nan, found.remaining_time.T / DAY)
    for suffix, days in (("", median), ("_low", low), ("_high", high)):
        columns[f"remaining_days{suffix}"] = pl.Series(days, nan_to_null=True)

    paths = [[targets.classes[step] for step in path] for path in found.continuations or []]
    columns["continuation"] = pl.Series(paths or [None] * len(rows), dtype=pl.List(pl.String))
    for activity, chances in zip(targets.outcomes, found.outcomes.T, strict=True):
        columns[f"chance_{activity}"] = pl.Series(chances, nan_to_null=True)
    columns["last_activity"] = events[ACTIVITY][rows]
    columns["as_of"] = _times(now, zone)
    columns["running"] = running
    for name, new in _new(events, known).items():
        columns[name] = pl.Series(np.diff(new.cumsum(dtype=np.int64)[rows], prepend=0))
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
