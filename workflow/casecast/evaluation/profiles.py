"""What sets the clusters of an activity apart, and what tends to follow them."""

import polars as pl

from casecast.features.clusters import Clusters
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.splits import Fold

ACTIVITIES, GROUPS, VALUES, FOLLOWERS = 6, 5, 3, 2
"""How many of each are described."""
FEWEST_EVENTS = 10
"""What follows a smaller group is mostly chance."""
LIFT = 0.15
"""A value is telling when its share of a group exceeds its share of the activity by this much."""

_GROUP = ["activity", "group"]


def cluster_profiles(fold: Fold, clusters: Clusters, name: str) -> pl.DataFrame:
    """A row for each large group of like clusters, for the commonest activities.

    Groups are formed on training events and described by test events, so chance flatters none.
    Activities whose groups differ come first.
    """
    train, test = fold.part("train"), fold.part("test")
    events = (
        _clustered(test, clusters)
        .join(_groups(_clustered(train, clusters)), on=["activity", "cluster"])
        .with_columns(events=pl.len().over(_GROUP), activity_events=pl.len().over("activity"))
    )
    described = (
        events.group_by(*_GROUP, "clusters", "events", "activity_events", "next")
        .agg(share=pl.len() / pl.first("events"))
        .sort("share", "next", descending=[True, False])
        .group_by(*_GROUP, "clusters", "events", "activity_events")
        .agg(follows=pl.struct("next", "share").head(FOLLOWERS))
        .filter(pl.col("events") >= FEWEST_EVENTS)
        .sort("activity_events", "activity", "events", "group", descending=[True, False] * 2)
        .filter(pl.col("activity").rle_id() < ACTIVITIES, pl.row_index().over("activity") < GROUPS)
        .sort(pl.len().over("activity") == 1, maintain_order=True)
        .with_columns(share=pl.col("events") / pl.col("activity_events"), features=pl.lit(name))
    )
    if not clusters.attributes:
        return described.clear()
    events = events.join(described, on="activity", how="semi")
    values = test.events.select(clusters.attributes)[events["index"]]
    telling = _telling(events, values, described)
    return described.join(telling, on=_GROUP, how="left", maintain_order="left")


def _clustered(part: Fold, clusters: Clusters) -> pl.DataFrame:
    columns = {
        "activity": part.events[ACTIVITY],
        "cluster": clusters.assign(part.events),
        "next": part.prefixes["next"],
    }
    return pl.DataFrame(columns).with_row_index().drop_nulls("next")


def _groups(events: pl.DataFrame) -> pl.DataFrame:
    """Pool the clusters that lead to the same step about as surely: in the same quarter of 0 to 1.

    What tells such clusters apart is mostly noise, and would bury what matters.
    """
    sureness = (4 * pl.first("len") // pl.sum("len")).clip(upper_bound=3)
    alike = ("activity", "likeliest", "sureness")
    return (
        events.group_by("activity", "cluster", "next")
        .len()
        .sort("len", "next", descending=[True, False])
        .group_by("activity", "cluster")
        .agg(likeliest=pl.first("next"), sureness=sureness)
        .with_columns(group=pl.min("cluster").over(alike), clusters=pl.len().over(alike))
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
        .group_by(_GROUP)
        .agg(telling=pl.struct("attribute", "value", "share", "overall").head(VALUES))
    )


def _value_shares(events: pl.DataFrame) -> pl.DataFrame:
    """Each value's share of a group, and of its activity."""
    value = pl.col("value")
    text = _digits(value) if events["value"].dtype.is_float() else value.cast(pl.String)
    counts = events.group_by(*_GROUP, "events", "activity_events", "value").len()
    return counts.select(
        *_GROUP,
        value=text.fill_null("(empty)"),
        share=pl.col("len") / pl.col("events"),
        overall=pl.sum("len").over("activity", "value") / pl.col("activity_events"),
    )


def _range_shares(events: pl.DataFrame, described: pl.DataFrame) -> pl.DataFrame:
    """The same for the range that holds the middle 80% of a group's numbers."""
    value, low, high = pl.col("value"), pl.col("low"), pl.col("high")
    ranges = (
        events.join(described, on=_GROUP, how="semi")
        .group_by(_GROUP)
        .agg(low=value.quantile(0.1), high=value.quantile(0.9))
    )
    inside = value.is_between(low, high).fill_null(False)
    text = pl.when(low == high).then(_digits(low)).otherwise(_digits(low) + " to " + _digits(high))
    return (
        ranges.join(events.select("activity", value, own="group"), on="activity")
        .group_by(*_GROUP, low, high)
        .agg(share=inside.filter(pl.col("own") == pl.col("group")).mean(), overall=inside.mean())
        .select(*_GROUP, text.alias("value"), "share", "overall")
    )


def _digits(number: pl.Expr) -> pl.Expr:
    return number.round(4).cast(pl.String).str.strip_suffix(".0")
