"""Which cases a model trains, validates and is tested on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.logs.schema import ACTIVITY, TIME
from casecast.settings import Completion, Splitting
from casecast.snapshots.censoring import Durations, observed
from casecast.snapshots.prefixes import list_prefixes, prefix_lengths
from casecast.snapshots.running.status import earlier_settings
from casecast.snapshots.snapshot import Snapshot, until

PARTS = ("train", "validation", "test")
VALIDATION_SHARE = 0.25
SAMPLE_SIZES = {"train": 75_000, "validation": 25_000, "test": 100_000}
"""The most prefixes that the paper scores in each part (section 5)."""
SAMPLE_PER_VALIDATION = 10_000

_PART = pl.Enum(PARTS)
_TRAIN, _TEST = pl.lit("train", _PART), pl.lit("test", _PART)


class TooLittleDataError(CasecastError):
    """The log lacks the cases or the times for a split."""


@dataclass(frozen=True)
class Fold:
    """Events and, row by row, the prefix that ends at each.

    `prefixes` has the columns of `list_prefixes`, and `part`. In a fold that learns from a
    snapshot, it also has those of `observed`.
    """

    events: pl.DataFrame
    prefixes: pl.DataFrame

    @classmethod
    def of(cls, events: pl.DataFrame, prefixes: pl.DataFrame) -> Self:
        return cls(events[prefixes["row"]], prefixes)

    def part(self, *names: str) -> Self:
        chosen = self.prefixes["part"].is_in(names)
        return type(self)(self.events.filter(chosen), self.prefixes.filter(chosen))

    @cached_property
    def durations(self) -> Durations:
        return Durations.of(self.events, self.prefixes)

    @property
    def examples(self) -> np.ndarray:
        """The rows of the scored prefixes, and of those whose next activity is still to come."""
        waiting = ~self.durations.followed & (self.durations.wait > 0)
        return np.flatnonzero(self.prefixes["scored"].to_numpy() | waiting)

    @property
    def scored(self) -> np.ndarray:
        """The rows of the scored prefixes."""
        return np.flatnonzero(self.prefixes["scored"])


def split_snapshot(snapshot: Snapshot, seed: int, protocol: str = "complete") -> pl.DataFrame:
    """The prefixes that a model of this snapshot trains and validates on."""
    prefixes = list_prefixes(snapshot.events, snapshot.running, protocol).with_columns(part=_TRAIN)
    prefixes = _set_validation_aside(observed(prefixes, snapshot), np.random.default_rng(seed))
    # The model must know every activity, so a case with one that training lacks is not set aside.
    activities, training = snapshot.events[ACTIVITY][prefixes["row"]], prefixes["part"] == "train"
    needed = prefixes["case"].filter(~activities.is_in(activities.filter(training).implode()))
    moved = prefixes.with_columns(part=_part_of(needed.to_numpy(), "train", pl.col("part")))
    if (moved.filter("scored")["part"] == "validation").any():
        prefixes = moved
    _require(prefixes, PARTS[:2], "a model", protocol)
    return prefixes


def split_cases(
    events: pl.DataFrame,
    running: pl.Series,
    splitting: Splitting,
    fold: int,
    completion: Completion | None = None,
) -> pl.DataFrame:
    """The prefixes of one fold of a study, counted from 0."""
    prefixes = list_prefixes(events, running, splitting.protocol)
    random = np.random.default_rng([splitting.seed, fold])
    if splitting.split == "temporal":
        prefixes = _hold_out_later_cases(
            events, prefixes, splitting, fold, completion or Completion()
        )
    else:
        prefixes = _set_validation_aside(_hold_out_random_cases(prefixes, splitting, fold), random)
    if splitting.protocol != "complete":
        prefixes = _sample(prefixes, random)
    _require(prefixes, PARTS, f"fold {fold + 1} of {splitting.folds}", splitting.protocol)
    return prefixes


def _hold_out_random_cases(prefixes: pl.DataFrame, splitting: Splitting, fold: int) -> pl.DataFrame:
    cases = np.random.default_rng(splitting.seed).permutation(_cases(prefixes))
    # A single fold is one third of the cases, as it is among the default three.
    tested = np.array_split(cases, splitting.folds if splitting.folds > 1 else 3)[fold]
    return prefixes.with_columns(part=_part_of(tested, "test", _TRAIN))


def _hold_out_later_cases(
    events: pl.DataFrame,
    prefixes: pl.DataFrame,
    splitting: Splitting,
    fold: int,
    completion: Completion,
) -> pl.DataFrame:
    """Test a block of cases, and learn from the snapshot of the time before the first began."""
    if events[TIME].has_nulls():
        raise CasecastError("`split: temporal` needs a time for every event. Use `split: folds`.")
    starts = events[TIME].filter(prefix_lengths(events) == 1)
    tested = np.array_split(starts.to_numpy().argsort(kind="stable"), splitting.folds + 2)[fold + 2]
    past = (events[TIME] < starts[tested].min()).arg_true() if len(tested) else events[TIME][:0]
    if past.is_empty():
        raise CasecastError(f"The log has too few cases that start before fold {fold + 1} does.")
    snapshot = Snapshot.of(events[past], earlier_settings(completion, events))
    past = past.filter(until(events[past], snapshot.as_of))
    learned = split_snapshot(snapshot, splitting.seed, splitting.protocol)
    test = prefixes.filter(pl.col("case").is_in(tested.tolist())).with_columns(part=_TEST)
    return pl.concat([learned.with_columns(row=past[learned["row"]]), test], how="diagonal")


def _set_validation_aside(prefixes: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    cases = random.permutation(_cases(prefixes.filter(pl.col("part") == "train")))
    aside = cases[: max(1, round(VALIDATION_SHARE * len(cases)))]
    return prefixes.with_columns(part=_part_of(aside, "validation", pl.col("part")))


def _sample(prefixes: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    scored = prefixes["scored"].to_numpy().copy()
    for part, limit in SAMPLE_SIZES.items():
        rows = np.flatnonzero(scored & (prefixes["part"] == part).to_numpy())
        scored[random.permutation(rows)[limit:]] = False
    return prefixes.with_columns(scored=scored)


def _cases(prefixes: pl.DataFrame) -> np.ndarray:
    return prefixes.filter(pl.col("length") == 1)["case"].to_numpy()


def _part_of(cases: np.ndarray, part: str, otherwise: pl.Expr) -> pl.Expr:
    chosen = pl.col("case").is_in(pl.Series(cases).implode())
    return pl.when(chosen).then(pl.lit(part, _PART)).otherwise(otherwise)


def _require(prefixes: pl.DataFrame, parts: tuple[str, ...], purpose: str, protocol: str) -> None:
    present = prefixes.filter("scored")["part"].unique().to_list()
    for part in parts:
        if part not in present:
            under = "" if protocol == "complete" else f"under protocol `{protocol}`, "
            raise TooLittleDataError(
                f"The log has too few cases for {purpose}: "
                f"{under}no prefix is left for the {part} part."
            )
