"""What sets the clusters of an activity apart, and what tends to follow them."""

import polars as pl

from casecast.features.clusters import Clusters
from casecast.features.splits import Fold
from casecast.logs.schema import ACTIVITY

ACTIVITIES, CLUSTERS, VALUES, FOLLOWERS = 6, 5, 3, 2
"""How many of each are described."""
LIFT = 0.15
"""A value is telling when its share of a cluster exceeds its share of the activity by this much."""

_CLUSTER = ["activity", "cluster"]


def cluster_profiles(fold: Fold, clusters: Clusters, name: str) -> pl.DataFrame:
    """One row for each large cluster of the commonest activities that have several.

    Only test events are counted: guided clusters were fitted to what follows the others.
    """
    test = fold.part("test")
    events = pl.DataFrame(
        {
            "activity": test.events[ACTIVITY],
            "cluster": clusters.assign(test.events),
            "next": test.prefixes["next"],
        }
    ).with_row_index()
    events = events.drop_nulls("next").with_columns(
        events=pl.len().over(_CLUSTER),
        activity_events=pl.len().over("activity"),
        activity_clusters=pl.n_unique("cluster").over("activity"),
    )
    described = (
        events.drop("index", "next")
        .unique()
        .filter(pl.col("activity_clusters") > 1)
        .sort("activity_events", "activity", "events", "cluster", descending=[True, False] * 2)
        .filter(
            pl.col("activity").rle_id() < ACTIVITIES, pl.row_index().over("activity") < CLUSTERS
        )
        .with_columns(share=pl.col("events") / pl.col("activity_events"), clusters=pl.lit(name))
    )
    events = events.join(described, on="activity", how="semi")
    values = test.events.select(clusters.attributes)
    for details in (_telling(events, values), _follows(events)):
        described = described.join(details, on=_CLUSTER, how="left", maintain_order="left")
    return described


def _telling(events: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    counts = [
        events.with_columns(attribute=pl.lit(column.name), value=_spelled(column)[events["index"]])
        .group_by(*_CLUSTER, "events", "activity_events", "attribute", "value")
        .len()
        for column in values
    ]
    lift = pl.col("share") - pl.col("overall")
    return (
        pl.concat(counts)
        .with_columns(
            share=pl.col("len") / pl.col("events"),
            overall=pl.sum("len").over("activity", "attribute", "value")
            / pl.col("activity_events"),
        )
        .filter(lift >= LIFT)
        .sort(-lift, "attribute", "value")
        .group_by(_CLUSTER)
        .agg(telling=pl.struct("attribute", "value", "share", "overall").head(VALUES))
    )


def _follows(events: pl.DataFrame) -> pl.DataFrame:
    return (
        events.group_by(*_CLUSTER, "next")
        .agg(share=pl.len() / pl.first("events"))
        .sort("share", "next", descending=[True, False])
        .group_by(_CLUSTER)
        .agg(follows=pl.struct("next", "share").head(FOLLOWERS))
    )


def _spelled(column: pl.Series) -> pl.Series:
    """Values as text; a quantity with many values is told by the range of its quarter."""
    value = pl.col("value")
    text = value.cast(pl.String)
    if column.dtype.is_float():
        quarter = (value.rank("min") - 1) * 4 // value.count()
        low, high = (_digits(end.over(quarter)) for end in (value.min(), value.max()))
        ranged = pl.when(low == high).then(low).otherwise(low + " to " + high)
        text = ranged if column.n_unique() > 10 else _digits(value)
    return column.to_frame("value").select(text.fill_null("(empty)")).to_series()


def _digits(number: pl.Expr) -> pl.Expr:
    return number.round(4).cast(pl.String).str.strip_suffix(".0")
