"""What sets the clusters of an activity apart, and what tends to follow them."""

import polars as pl

from casecast.features.clusters import Clusters
from casecast.features.splits import Fold
from casecast.logs.schema import ACTIVITY

ACTIVITIES, CLUSTERS, VALUES, FOLLOWERS = 6, 5, 3, 2
"""How many of each are described."""
FEWEST_EVENTS = 10
"""What follows a smaller cluster is mostly chance."""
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
    clustered = (
        events.group_by(*_CLUSTER, "events", "activity_events", "activity_clusters", "next")
        .agg(share=pl.len() / pl.first("events"))
        .sort("share", "next", descending=[True, False])
        .group_by(*_CLUSTER, "events", "activity_events", "activity_clusters")
        .agg(follows=pl.struct("next", "share").head(FOLLOWERS), likeliest=pl.first("next"))
    )
    described = _most_informative(clustered).with_columns(
        share=pl.col("events") / pl.col("activity_events"), clusters=pl.lit(name)
    )
    if described.is_empty():
        return described
    events = events.join(described, on="activity", how="semi")
    values = test.events.select(clusters.attributes)[events["index"]]
    telling = _telling(events, values, described)
    return described.join(telling, on=_CLUSTER, how="left", maintain_order="left")


def _most_informative(clusters: pl.DataFrame) -> pl.DataFrame:
    """The largest cluster that leads to each next step, and then the largest of the rest.

    An activity is `decisive` if its clusters differ in their likeliest next step. Those come first.
    """
    by_size = (-pl.col("events").cast(pl.Int64), "cluster")
    by_frequency = (-pl.col("activity_events").cast(pl.Int64), "activity")
    return (
        clusters.filter(pl.col("activity_clusters") > 1, pl.col("events") >= FEWEST_EVENTS)
        .sort(*by_size)
        .sort(*by_frequency, ~pl.struct("activity", "likeliest").is_first_distinct(), *by_size)
        .filter(
            pl.col("activity").rle_id() < ACTIVITIES, pl.row_index().over("activity") < CLUSTERS
        )
        .with_columns(decisive=pl.n_unique("likeliest").over("activity") > 1)
        .sort(~pl.col("decisive"), *by_frequency, *by_size)
    )


def _telling(events: pl.DataFrame, values: pl.DataFrame, described: pl.DataFrame) -> pl.DataFrame:
    candidates = []
    for column in values:
        valued = events.with_columns(value=column)
        is_quantity = column.dtype.is_float() and column.n_unique() > 10
        shares = _range_shares(valued, described) if is_quantity else _value_shares(valued)
        candidates.append(shares.with_columns(attribute=pl.lit(column.name)))
    lift = pl.col("share") - pl.col("overall")
    return (
        pl.concat(candidates)
        .filter(lift >= LIFT)
        .sort(-lift, "attribute", "value")
        .group_by(_CLUSTER)
        .agg(telling=pl.struct("attribute", "value", "share", "overall").head(VALUES))
    )


def _value_shares(events: pl.DataFrame) -> pl.DataFrame:
    """Each value's share of a cluster, and of its activity."""
    value = pl.col("value")
    text = _digits(value) if events["value"].dtype.is_float() else value.cast(pl.String)
    counts = events.group_by(*_CLUSTER, "events", "activity_events", "value").len()
    return counts.select(
        *_CLUSTER,
        value=text.fill_null("(empty)"),
        share=pl.col("len") / pl.col("events"),
        overall=pl.sum("len").over("activity", "value") / pl.col("activity_events"),
    )


def _range_shares(events: pl.DataFrame, described: pl.DataFrame) -> pl.DataFrame:
    """The same for the range that holds the middle 80% of a cluster's numbers."""
    value, low, high = pl.col("value"), pl.col("low"), pl.col("high")
    ranges = (
        events.join(described, on=_CLUSTER, how="semi")
        .group_by(_CLUSTER)
        .agg(low=value.quantile(0.1), high=value.quantile(0.9))
    )
    inside = value.is_between(low, high).fill_null(False)
    text = pl.when(low == high).then(_digits(low)).otherwise(_digits(low) + " to " + _digits(high))
    return (
        ranges.join(events.select("activity", value, own="cluster"), on="activity")
        .group_by(*_CLUSTER, low, high)
        .agg(share=inside.filter(pl.col("own") == pl.col("cluster")).mean(), overall=inside.mean())
        .select(*_CLUSTER, text.alias("value"), "share", "overall")
    )


def _digits(number: pl.Expr) -> pl.Expr:
    return number.round(4).cast(pl.String).str.strip_suffix(".0")
