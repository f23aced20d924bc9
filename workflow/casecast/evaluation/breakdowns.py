"""Where one model's test predictions are right and wrong."""

import polars as pl

_TALLY = (pl.len().alias("predictions"), pl.mean("correct").alias("accuracy"))
_FEWEST = 20
"""A point of a curve that rests on fewer predictions is mostly noise."""


def by_activity(predictions: pl.DataFrame) -> pl.DataFrame:
    """Accuracy by the last activity of the prefix, the commonest first."""
    tallies = predictions.group_by("activity").agg(*_TALLY)
    return tallies.sort("predictions", "activity", descending=[True, False])


def by_length(predictions: pl.DataFrame, points: int = 30) -> pl.DataFrame:
    """Accuracy by prefix length, with rare lengths pooled so that each point has its share."""
    band = (pl.col("length").rank("min") - 1).cast(pl.Int64) * points // pl.len()
    tallies = predictions.group_by(band.alias("band")).agg(pl.mean("length"), *_TALLY)
    return _well_founded(tallies)


def calibration(predictions: pl.DataFrame, bands: int = 10) -> pl.DataFrame:
    """Accuracy against the probability that the model gave its answer."""
    band = (pl.col("probability") * bands).floor().clip(upper_bound=bands - 1)
    tallies = predictions.group_by(band.alias("band")).agg(pl.mean("probability"), *_TALLY)
    return _well_founded(tallies)


def confusions(predictions: pl.DataFrame) -> pl.DataFrame:
    """Each kind of miss, with its share of all misses, the commonest first."""
    kind = ["activity", "predicted", "actual"]
    return (
        predictions.filter(~pl.col("correct"))
        .group_by(kind)
        .agg(misses=pl.len())
        .with_columns(share=pl.col("misses") / pl.sum("misses"))
        .sort("misses", *kind, descending=[True, False, False, False])
    )


def _well_founded(tallies: pl.DataFrame) -> pl.DataFrame:
    """Drop the thin bands, unless the log is so small that most are thin."""
    enough = pl.min_horizontal(_FEWEST, pl.median("predictions"))
    return tallies.filter(pl.col("predictions") >= enough).sort("band").drop("band")
