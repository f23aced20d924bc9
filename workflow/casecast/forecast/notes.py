"""What a user should know about a forecast, as a whole and row by row."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from casecast.forecast.manifest import Manifest
from casecast.logs.schema import ACTIVITY, CASE
from casecast.messages import counted, quoted
from casecast.snapshots.prefixes import prefix_lengths
from casecast.vocabulary import Vocabulary

STALE = timedelta(days=180)
"""A model is old after this long, or after as long as its log lasted if that is less."""
_FAR_MORE, _FEWEST_CASES = 10, 10
_EXPORT_WHOLE = "Export each case from its first event."


def note_age(manifest: Manifest, as_of: datetime | None, given: bool) -> Iterator[str]:
    if as_of is None or manifest.period is None:
        return
    first, last = manifest.period
    if given and as_of < last:
        yield (
            f"The model has seen events up to {last:%Y-%m-%d %H:%M}, later than `as_of`, so this "
            "forecast may look better than it could have been. `casecast backtest` fits anew."
        )
    if as_of - last > min(STALE, last - first):
        yield (
            f"The model's log ended on {last:%Y-%m-%d}, {counted((as_of - last).days, 'day')} "
            "before this forecast. The process may have changed since: fit it again."
        )


def new_values(events: pl.DataFrame, known: dict[str, Vocabulary]) -> pl.DataFrame:
    """A row for each activity or value that the model's log did not have."""
    found = [pl.DataFrame(schema=dict.fromkeys([CASE, "column", "value"], pl.String))]
    for name, vocabulary in known.items():
        if (new := vocabulary.lacks(events[name])).any():
            found.append(events.filter(new).select(CASE, column=pl.lit(name), value=name))
    return pl.concat(found)


def name_new(new: pl.DataFrame) -> str:
    columns = new.group_by("column", maintain_order=True).agg(
        pl.col("value").unique(maintain_order=True)
    )
    named = (
        f"{quoted(values, 5)} in {'the activity' if name == ACTIVITY else quoted([name])}"
        for name, values in columns.rows()
    )
    return f"New to the model, and so of no help to it: {'; '.join(named)}."


def judge_starts(events: pl.DataFrame, manifest: Manifest) -> tuple[np.ndarray, pl.Series]:
    """Which cases lack their first events, and a note for those and for the doubtful.

    A model goes by a case's whole history. Given only the last days of one, it would take them for
    the first. That shows where a case starts with an activity that none in training did.
    """
    firsts = events[ACTIVITY].filter(prefix_lengths(events) == 1)
    notes, cut = {}, []
    for activity, count in firsts.value_counts(name="").rows():
        if manifest.starts is None or activity not in manifest.known_values[ACTIVITY]:
            continue
        seen = manifest.starts.get(activity, 0)
        if not seen:
            cut.append(activity)
            notes[activity] = (
                "No forecast: its history seems cut off, as no case that the model learned from "
                f"starts with {quoted([activity])}. {_EXPORT_WHOLE}"
            )
        elif count >= max(_FEWEST_CASES, _FAR_MORE * len(firsts) * seen / manifest.cases):
            notes[activity] = (
                f"Its history may be cut off, as far more cases start with {quoted([activity])} "
                f"than the model learned from. {_EXPORT_WHOLE}"
            )
    worded = pl.Series([notes.get(activity) for activity in firsts], dtype=pl.String)
    return firsts.is_in(cut).to_numpy(), worded
