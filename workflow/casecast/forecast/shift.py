"""Noticing that a column has changed since the fit: it arrives blank, recoded or in another unit.

A case may show such a symptom by chance, so training records how often its cases did. An export is
refused only if nearly all of its cases show one, and they are too many for that to be chance.
"""

from typing import Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from casecast.errors import CasecastError
from casecast.logs.columns import setting
from casecast.logs.schema import ACTIVITY
from casecast.messages import counted, quoted
from casecast.settings import Status
from casecast.snapshots.prefixes import last_rows
from casecast.snapshots.running.end_rule import idle_limits
from casecast.snapshots.running.status import status_values
from casecast.snapshots.snapshot import Snapshot
from casecast.vocabulary import Vocabulary

Symptom = Literal["blank", "new", "larger", "smaller", "zero", "negative"]

OTHER_UNIT = 10
"""A number is taken to be in another unit if it is this many times its activity's median."""
_NEARLY_ALL = 0.8
_CHANCE = 1e-6
_LEAST_RATE = 0.02
"""Whatever training saw, a case has this chance of a symptom. So it takes four to be refused."""
_FEWEST_CASES = np.log(_CHANCE) / np.log(_LEAST_RATE)


class Usual(BaseModel):
    rate: float
    """The share of training's cases with the symptom, or of its running cases if that is higher."""
    run: int
    """The most in a row. Cases come in batches, which a rate alone would take for a change."""


class Profile(BaseModel):
    """How a column looked in training."""

    model_config = ConfigDict(frozen=True)

    filled_at: list[str]
    """The activities that tend to have a value."""
    medians: dict[str, float]
    """Of a number's size, by activity and without zeros."""
    usual: dict[Symptom, Usual] = {}


class StatusProfile(BaseModel):
    """The columns of the setting `running`, and how they looked in training."""

    running: Status
    values: dict[str, list[str]]
    after_end: Usual
    """How often a case was running by its status, though its last activities were an ending."""


def fit_profile(snapshot: Snapshot, name: str) -> Profile:
    events, column = snapshot.events, snapshot.events[name]
    size = column.abs().replace(0, None) if column.dtype.is_numeric() else pl.lit(None, pl.Float64)
    by_activity = (
        events.select(ACTIVITY, filled=column.is_not_null(), size=size)
        .group_by(ACTIVITY)
        .agg(pl.mean("filled"), pl.median("size"))
        .sort(ACTIVITY)
    )
    profile = Profile(
        filled_at=by_activity.filter(pl.col("filled") >= pl.max("filled") / 2)[ACTIVITY].to_list(),
        medians=dict(by_activity.drop_nulls()[ACTIVITY, "size"].rows()),
    )
    # How often new values come shows in the later half of the cases, knowing only the earlier.
    lasts, running = last_rows(events), snapshot.is_running
    half = len(lasts) // 2
    known = Vocabulary.of(column[: lasts[half - 1] + 1]) if column.dtype == pl.String else None
    usual = {}
    for symptom, shown in _symptoms(events, name, profile, known).items():
        if symptom == "new":
            shown[:half] = np.nan
        usual[symptom] = _usual(shown, running)
    return profile.model_copy(update={"usual": usual})


def _usual(shown: np.ndarray, running: np.ndarray) -> Usual:
    judged = shown[~np.isnan(shown)]
    run = np.diff(np.flatnonzero(np.concatenate([[0], judged, [0]]) == 0)).max() - 1
    rate = max(count / max(of, 1) for count, of in (_count(shown), _count(shown[running])))
    return Usual(rate=rate if len(judged) else 1, run=run)


def fit_status_profile(snapshot: Snapshot, status: Status) -> StatusProfile:
    values = status_values(snapshot.events, status, slice(None))
    usual = _usual(_running_after_an_end(snapshot), snapshot.is_running)
    return StatusProfile(running=status, values=values, after_end=usual)


def refuse_status_shift(snapshot: Snapshot, profile: StatusProfile) -> None:
    """A status that has changed would end every case, or none."""
    fix = f"Export it as before, or say which cases are running with {setting('running')}."
    found = status_values(snapshot.events, profile.running, last_rows(snapshot.events))
    for name, values in found.items():
        if new := sorted({*values} - {*profile.values[name], *profile.running[name]}):
            raise CasecastError(
                f"The status {quoted([name])} is now also {quoted(new, 5)}, and the model cannot "
                f"know whether such a case is running. It goes by "
                f"{quoted(profile.running[name])}. {fix}"
            )
    count, of = _count(_running_after_an_end(snapshot))
    if _beyond_chance(count, of, profile.after_end):
        raise CasecastError(
            f"The status {quoted(profile.running)} has changed since the model was fitted. It "
            f"says that {count:,} of {counted(of, 'case')} are running though at an ending. {fix}"
        )


def _running_after_an_end(snapshot: Snapshot) -> np.ndarray:
    ended = idle_limits(snapshot.events, snapshot.end_rule) == 0
    return (ended & snapshot.is_running).astype(float)


def refuse_shift(
    snapshot: Snapshot, profiles: dict[str, Profile], known: dict[str, Vocabulary]
) -> None:
    """The running cases are judged apart too, since old rows may be as they always were."""
    events, running = snapshot.events, snapshot.is_running
    if len(running) < _FEWEST_CASES:
        return
    for name, profile in profiles.items():
        for symptom, shown in _symptoms(events, name, profile, known.get(name)).items():
            for kind, cases in (("case", shown), ("running case", shown[running])):
                count, of = _count(cases)
                if _beyond_chance(count, of, profile.usual[symptom]):
                    cause = _describe(symptom, events[name], known.get(name))
                    fix = "" if name == ACTIVITY else ", or one without it (`exclude`, --exclude)"
                    raise CasecastError(
                        f"The column {quoted([name])} has changed since the model was fitted. In "
                        f"{count:,} of {counted(of, kind)} {cause}. Export it as before, or fit a "
                        f"new model{fix}."
                    )


def _symptoms(
    events: pl.DataFrame, name: str, profile: Profile, known: Vocabulary | None
) -> dict[Symptom, np.ndarray]:
    """For each case, 1 if it shows the symptom, 0 if not, and NaN if none of its events could.

    Another unit must show on most of its events, and any other symptom on all.
    """
    column, lasts = events[name], last_rows(events)
    filled = column.is_not_null().to_numpy()

    def share(shows: np.ndarray, could: np.ndarray) -> np.ndarray:
        showing, of = (np.diff(np.cumsum(x)[lasts], prepend=0) for x in (shows & could, could))
        return np.where(of > 0, showing / np.maximum(of, 1), np.nan)

    expected = events[ACTIVITY].is_in(profile.filled_at).to_numpy()
    found: dict[Symptom, np.ndarray] = {"blank": np.floor(share(~filled, expected))}
    if known is not None:
        found["new"] = np.floor(share(known.lacks(column), filled))
    if profile.medians:
        found["zero"] = np.floor(share(column.eq_missing(0).to_numpy(), filled))
        found["negative"] = np.floor(share(column.to_numpy() < 0, filled))
        medians = events[ACTIVITY].replace_strict(profile.medians, default=None)
        ratio = (column.abs() / medians).to_numpy()
        found["larger"] = np.round(share(ratio >= OTHER_UNIT, ratio > 0))
        found["smaller"] = np.round(share(ratio <= 1 / OTHER_UNIT, ratio > 0))
    return found


def _count(shown: np.ndarray) -> tuple[int, int]:
    """How many cases show a symptom, of how many that could."""
    return int(np.nansum(shown)), int((~np.isnan(shown)).sum())


def _beyond_chance(count: int, of: int, usual: Usual) -> bool:
    """By Chernoff's bound on the binomial tail."""
    rate = max(usual.rate, _LEAST_RATE)
    if count <= usual.run or count < _NEARLY_ALL * of or count <= rate * of:
        return False
    sides = ((count, rate * of), (of - count, (1 - rate) * of))
    return bool(sum(seen * np.log(seen / due) for seen, due in sides if seen) > -np.log(_CHANCE))


def _describe(symptom: Symptom, column: pl.Series, known: Vocabulary | None) -> str:
    if symptom == "blank":
        return "it is blank, or is no longer of its type, where training had values"
    if symptom in ("zero", "negative"):
        return f"it is {symptom}, as it seldom was in training"
    if known is None:
        return f"it is at least {OTHER_UNIT} times {symptom} than in training, as in another unit"
    new = column.filter(known.lacks(column)).unique(maintain_order=True)
    return f"it has only new values, {quoted(new, 5)}, where training had {quoted(known.values, 5)}"
