"""Which cases a fold trains, validates and tests on, and which of their prefixes are scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.settings import Splitting

PARTS = ("train", "validation", "test")
VALIDATION_SHARE = 0.25
SAMPLE_SIZES = {"train": 75_000, "validation": 25_000, "test": 100_000}
"""The most prefixes that the paper scores in each part (section 5)."""
SAMPLE_PER_VALIDATION = 10_000

_MANY_SURVIVORS = 20
"""That so many cases each outlast the median by chance is a one in a million."""
_PART = pl.Enum(PARTS)


@dataclass(frozen=True)
class Fold:
    """The events that a fold sees and, row by row, the prefix that ends at each."""

    events: pl.DataFrame
    prefixes: pl.DataFrame

    @classmethod
    def of(cls, events: pl.DataFrame, prefixes: pl.DataFrame) -> Self:
        return cls(events[prefixes["row"]], prefixes)

    def part(self, name: str) -> Self:
        chosen = self.prefixes["part"] == name
        return type(self)(self.events.filter(chosen), self.prefixes.filter(chosen))


def split_cases(
    events: pl.DataFrame, running: pl.Series, splitting: Splitting, fold: int
) -> pl.DataFrame:
    """The prefixes of one fold, counted from 0.

    Columns: `row` in `events`, `case` as a number, `length`, `part`, `next` (null where the log
    does not say), `scored`, and the times between which a case could have been seen to end:
    `entry` (null for always) and `horizon`. Where a model is for later cases, `goes_on` marks the
    last prefix of each running case: true if it is sure that more follows, false if not.
    """
    prefixes = _prefixes(events, running, splitting.protocol)
    if splitting.split == "temporal":
        prefixes = _skip_survivors(_hold_out_later_cases(prefixes, splitting.folds, fold))
    else:
        prefixes = _hold_out_random_cases(prefixes, splitting, fold)
    random = np.random.default_rng([splitting.seed, fold])
    prefixes = _set_validation_aside(prefixes, random)
    if splitting.protocol != "complete":
        prefixes = _sample(prefixes, random)
    _require(prefixes, PARTS, f"fold {fold + 1} of {splitting.folds}", splitting.protocol)
    return prefixes.drop(TIME)


def split_for_use(events: pl.DataFrame, running: pl.Series, seed: int) -> pl.DataFrame:
    """The prefixes for a model that will be used and not tested: training and validation only."""
    prefixes = _prefixes(events, running, "complete").with_columns(
        part=pl.lit("train", _PART), goes_on=pl.when(pl.col("next").is_null()).then(False)
    )
    prefixes = _set_validation_aside(_skip_survivors(prefixes), np.random.default_rng(seed))
    # The model must know every activity, so a case with one that training lacks is not set aside.
    activities, training = events[ACTIVITY], prefixes["part"] == "train"
    needed = prefixes["case"].filter(~activities.is_in(activities.filter(training).implode()))
    moved = prefixes.with_columns(part=_part_of(needed.to_numpy(), "train", pl.col("part")))
    if (moved.filter("scored")["part"] == "validation").any():
        prefixes = moved
    _require(prefixes, PARTS[:2], "a model", "complete")
    return prefixes.drop(TIME)


def _prefixes(events: pl.DataFrame, running: pl.Series, protocol: str) -> pl.DataFrame:
    length, size, following = pl.col("length"), pl.col("size"), pl.col("next")
    prefixes = events.select(
        TIME,
        row=pl.int_range(pl.len(), dtype=pl.UInt32),
        case=pl.col(CASE).rle_id(),
        next=pl.col(ACTIVITY).shift(-1),
        running=pl.col(CASE).is_in(running.cast(pl.String).implode()),
        horizon=pl.col(TIME).max(),
    ).with_columns(
        length=pl.int_range(1, pl.len() + 1, dtype=pl.UInt32).over("case"),
        size=pl.len().over("case").cast(pl.Int64),
    )
    ending: pl.Expr
    match protocol:
        case "complete":
            kept, shortest, last = pl.lit(True), 1, size
            ending = pl.when(~pl.col("running")).then(pl.lit(END))
        case "paper":
            kept, shortest, last, ending = size.is_between(4, 100), 4, size, pl.lit(END)
        case _:
            # Table 6 comes from code that drops each case's last event and cuts long cases short.
            kept = (size >= 5) & (length <= pl.when(size > 100).then(98).otherwise(size - 1))
            shortest, last, ending = 3, size - 1, pl.lit(END)
    return (
        prefixes.filter(kept)
        .with_columns(next=pl.when(length == last).then(ending).otherwise(following))
        .with_columns(scored=(length >= shortest) & following.is_not_null())
        .with_columns(entry=pl.lit(None, events[TIME].dtype), goes_on=pl.lit(None, pl.Boolean))
        .select("row", "case", "length", "next", "scored", "goes_on", "entry", "horizon", TIME)
    )


def _hold_out_random_cases(prefixes: pl.DataFrame, splitting: Splitting, fold: int) -> pl.DataFrame:
    cases = np.random.default_rng(splitting.seed).permutation(_cases(prefixes))
    # A single fold is one third of the cases, as it is among the default three.
    tested = np.array_split(cases, splitting.folds if splitting.folds > 1 else 3)[fold]
    return prefixes.with_columns(part=_part_of(tested, "test", pl.lit("train", _PART)))


def _hold_out_later_cases(prefixes: pl.DataFrame, folds: int, fold: int) -> pl.DataFrame:
    if prefixes[TIME].has_nulls():
        raise CasecastError("`split: temporal` needs a time for every event. Use `split: folds`.")
    starts = prefixes.filter(pl.col("length") == 1).sort(TIME, maintain_order=True)
    tested = np.array_split(starts["case"].to_numpy(), folds + 2)[fold + 2]
    testing, following = pl.col("part") == "test", pl.col("next")
    began = pl.col(TIME).filter(testing).min()
    # Whether the log already held the event that follows a prefix, or its case had ended.
    known = testing | (following == END) | (pl.col(TIME).shift(-1) < began)
    return (
        prefixes.with_columns(part=_part_of(tested, "test", pl.lit("train", _PART)))
        .with_columns(
            next=pl.when(known).then("next"),
            goes_on=pl.when(~testing & (following.is_null() | ~known)).then(
                following.is_not_null()
            ),
            scored=pl.col("scored") & known.fill_null(False),
            horizon=pl.when(testing).then("horizon").otherwise(began),
        )
        .filter(testing | (pl.col(TIME) < began))
    )


def _skip_survivors(prefixes: pl.DataFrame) -> pl.DataFrame:
    """Allow for an export that holds only the cases that ended after some date.

    Before that date it shows survivors alone, and would teach that cases never end. The sign of it
    is that, when the first case ends, many others have already run for longer than most ever do.
    """
    time, learning = pl.col(TIME), pl.col("part") == "train"
    cases = (
        prefixes.filter(learning)
        .group_by("case")
        .agg(start=time.first(), end=time.filter(pl.col("next") == END).first())
    )
    entry, usual = pl.col("end").min(), (pl.col("end") - pl.col("start")).median()
    entry, survivors = cases.select(entry, count=(entry - pl.col("start") > usual).sum()).row(0)
    if survivors < _MANY_SURVIVORS:
        return prefixes
    answered = pl.when(pl.col("next") == END).then(time).otherwise(time.shift(-1))
    return prefixes.with_columns(
        scored=pl.col("scored") & ~(learning & (answered < entry)).fill_null(False),
        entry=pl.when(learning).then(entry).cast(prefixes[TIME].dtype),
    )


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
            raise CasecastError(
                f"The log has too few cases for {purpose}: under protocol `{protocol}`, "
                f"no prefix is left for the {part} part."
            )
