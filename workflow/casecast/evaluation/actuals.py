"""What became of the cases after a forecast was made."""

import polars as pl

from casecast.logs.schema import ACTIVITY, CASE, END, TIME
from casecast.snapshots.prefixes import DAY
from casecast.snapshots.snapshot import Snapshot


def what_happened(whole: Snapshot, known: pl.Series) -> pl.DataFrame:
    """For each case with `known` events: its later `steps`, and the times of the first and last."""
    later = pl.col(ACTIVITY, TIME).filter(~pl.col("known"))
    cases = (
        whole.events.select(CASE, ACTIVITY, TIME, known=known)
        .group_by(CASE, maintain_order=True)
        .agg(later, pl.any("known"))
        .filter("known")
    )
    return cases.select(
        case=CASE,
        steps=ACTIVITY,
        next_time=pl.col(TIME).list.first().dt.epoch("us") / 1e6,
        end_time=pl.col(TIME).list.last().dt.epoch("us") / 1e6,
        went_on=pl.col(ACTIVITY).list.len() > 0,
        still_open=pl.col(CASE).is_in(whole.running.implode()),
    )


def completed(happened: pl.DataFrame, futures: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the drawn `futures` in which the case goes on after the forecast."""
    nothing = pl.lit([], pl.List(pl.String))
    return (
        happened.join(futures, on="case", suffix="_drawn", maintain_order="left_right")
        .with_columns(
            steps=pl.concat_list("steps", pl.col("steps_drawn").fill_null(nothing)),
            next_time=pl.coalesce("next_time", "next_time_drawn"),
            end_time=pl.coalesce("end_time_drawn", "end_time"),
        )
        .filter(pl.col("steps").list.len() > 0)
        .drop("^.*_drawn$")
    )


def actual_columns(outcomes: list[str]) -> list[pl.Expr]:
    """What the scorer takes, from a forecast that has the columns of `what_happened` beside it."""
    steps = pl.concat_list("steps", pl.lit(END))
    now = pl.col("as_of").dt.epoch("us") / 1e6
    return [
        steps.list.first().alias("actual_next_activity"),
        ((pl.col("next_time") - now) / DAY).alias("actual_next_days"),
        ((pl.col("end_time").fill_null(now) - now) / DAY).alias("actual_remaining_days"),
        steps.alias("actual_continuation"),
        *(steps.list.contains(pl.lit(name)).alias(f"occurred_{name}") for name in outcomes),
    ]
