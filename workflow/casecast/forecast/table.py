"""The forecast as users get it: one row a case."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from jaxtyping import Bool, Float

from casecast.forecast.forecaster import QUANTILES, Forecast, forecast
from casecast.forecast.manifest import Manifest
from casecast.forecast.notes import judge_starts, new_values
from casecast.forecast.storage.format_1 import forecast_as_format_1
from casecast.learners.base import Predictor
from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.snapshots.prefixes import DAY, Seconds, has_occurred, last_rows, seconds
from casecast.snapshots.running.in_progress import time_to_complete
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.targets import likeliest

THEN = " > "
"""Stands between the activities of a continuation."""
MOST_CELLS = 20_000_000
"""Cases times classes. More cases are forecast in parts, to bound the memory."""
_NEW = ["new_activities", "new_values"]


class _Status(NamedTuple):
    """What a snapshot says of each of its cases."""

    idle: Seconds
    unended: Bool[np.ndarray, " cases"]
    """Its last step is in progress. That may be its last of all, so it need not go on."""
    running: Bool[np.ndarray, " cases"]
    goes_on: Float[np.ndarray, " cases"]
    """The chance of another event, or NaN where only the predictor can tell."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        rows, running = last_rows(snapshot.events), snapshot.is_running
        latest = seconds(snapshot.events[TIME][rows])
        unended = ~has_occurred(snapshot.events, snapshot.running)[rows].to_numpy()
        idle = np.fmax((snapshot.as_of.timestamp() if snapshot.as_of else latest) - latest, 0)
        if snapshot.inferred:
            known, chance = ~np.isnan(latest), snapshot.inferred.chance_running
        else:
            known, chance = (idle > 0) | (snapshot.stated is not None), running * 1.0
        return cls(idle * ~unended, unended, running, np.where(known & ~unended, chance, np.nan))


def forecast_table(
    predictor: Predictor, manifest: Manifest, snapshot: Snapshot, zone: str
) -> pl.DataFrame:
    events, most = snapshot.events, MOST_CELLS // len(predictor.targets.classes)
    cuts = [0, *(last_rows(events)[most - 1 : -1 : most] + 1).tolist(), events.height]
    status, parts = _Status.of(snapshot), []
    for number, (start, end) in enumerate(pairwise(cuts)):
        some = _Status(*(array[number * most : (number + 1) * most] for array in status))
        parts.append(_table(predictor, manifest, snapshot, events[start:end], some, zone))
    table = pl.concat(parts)
    cut, notes = judge_starts(events, manifest)
    if cut.any():
        forecasts = table.columns[1 : table.get_column_index("last_activity")]
        table = table.with_columns(pl.when(~pl.Series(cut)).then(pl.col(forecasts)))
    return table.hstack(_new_and_notes(table["case"], new_values(events, manifest.known), notes))


def as_text(table: pl.DataFrame) -> pl.DataFrame:
    """With continuations as users get them, and no longer as lists."""
    return table.with_columns(pl.col(pl.List(pl.String)).list.join(THEN))


def _table(
    predictor: Predictor,
    manifest: Manifest,
    snapshot: Snapshot,
    events: pl.DataFrame,
    status: _Status,
    zone: str,
) -> pl.DataFrame:
    """For these `events`, which are some of the snapshot's cases."""
    rows, targets, unended = last_rows(events), predictor.targets, status.unended
    cases, now = events[CASE][rows], seconds(events[TIME][rows])
    if snapshot.as_of:
        now = np.where(np.isnan(now), np.nan, snapshot.as_of.timestamp())
    found = _forecast(predictor, manifest, snapshot, events, status)
    # A running case is taken to go on, though ending may be likelier than any one activity.
    is_end = np.arange(len(targets.classes)) == targets.end
    last = found.running[:, None] & is_end & (not manifest.from_format_1)
    columns = {"case": cases} | likeliest(targets.classes, found.next_activity, last).to_dict()

    # For a case without times, or with a model that learned none, these are empty.
    due = np.where(columns["next_activity"] == END, np.nan, now + np.ceil(found.next_time))
    columns["next_due"] = _times(due, zone)
    low, median, high = np.where(np.isnan(now), np.nan, found.remaining_time.T / DAY)
    for suffix, days in (("", median), ("_low", low), ("_high", high)):
        columns[f"remaining_days{suffix}"] = pl.Series(days, nan_to_null=True)

    paths = [path and [targets.classes[step] for step in path] for path in found.continuations]
    columns["continuation"] = pl.Series(paths, dtype=pl.List(pl.String))
    columns["chance_running"] = pl.Series(
        np.maximum(1 - found.next_activity[:, targets.end], unended)
    )
    for activity, chances in zip(targets.outcomes, found.outcomes.T, strict=True):
        columns[f"chance_{activity}"] = pl.Series(chances, nan_to_null=True)
    columns["last_activity"] = events[ACTIVITY][rows]
    columns["as_of"] = _times(now, zone)
    columns["running"] = pl.Series(found.running | unended)
    return pl.DataFrame(columns)


def _forecast(
    predictor: Predictor,
    manifest: Manifest,
    snapshot: Snapshot,
    events: pl.DataFrame,
    status: _Status,
) -> Forecast:
    """A step in progress is taken to end when such steps do. The forecast goes on from there."""
    rows, (idle, unended, running, goes_on) = last_rows(events), status
    needed = np.zeros((len(rows), len(QUANTILES)))
    if unended.any():
        steps, durations = events[rows[unended]], manifest.step_durations
        needed[unended] = time_to_complete(steps, snapshot.as_of, durations, QUANTILES)
        # How long a step took may tell what follows, so a guess at that would mislead the model.
        events = events.with_columns(events[TIME].clone().scatter(rows[unended], None))
    if manifest.from_format_1 and len(rows):
        stated = ~unended & (snapshot.stated is not None)
        found = forecast_as_format_1(predictor, events, rows, idle, running, stated)  # type: ignore[arg-type]
    else:
        may_run = running | (np.isnan(goes_on) & (not snapshot.end_rule.end_activities))
        found = forecast(predictor, events, rows, idle, may_run & ~unended, goes_on)
    return replace(
        found,
        next_time=found.next_time + needed[:, 1],
        remaining_time=found.remaining_time + needed,
    )


def _new_and_notes(cases: pl.Series, new: pl.DataFrame, notes: pl.Series) -> pl.DataFrame:
    counts = {name: pl.zeros(len(cases), eager=True, dtype=pl.Int64) for name in _NEW}
    if new.is_empty():
        return pl.DataFrame(counts | {"note": notes})
    is_activity = pl.col("column") == ACTIVITY
    named = pl.format("'{}'", pl.col("value").unique(maintain_order=True).head(5)).str.join(", ")
    by_case = new.group_by(CASE).agg(
        new_activities=is_activity.sum(), new_values=(~is_activity).sum(), named=named
    )
    found = cases.to_frame(CASE).join(by_case, CASE, "left", maintain_order="left")
    return found.select(
        pl.col(_NEW).fill_null(0).cast(pl.Int64),
        note=pl.coalesce(notes, pl.format("New to the model: {}.", "named")),
    )


def _times(seconds: np.ndarray, zone: str) -> pl.Series:
    microseconds = pl.Series(np.round(seconds * 1e6), nan_to_null=True).cast(pl.Int64)
    return microseconds.cast(pl.Datetime("us", zone))
