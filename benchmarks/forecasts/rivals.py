"""What an afternoon's script would do: a rule by last activity, and plain LightGBM.

Both learn from the cases that were open on earlier days, and always know which had finished.
"""

import lightgbm
import numpy as np
import polars as pl

from benchmarks.forecasts.trials import Trial, with_future
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.snapshots.prefixes import DAY

RECENT, COUNTED, DAYS, CLASSES, MOST_EXAMPLES = 4, 40, 60, 15, 60_000
TREES = {
    "verbosity": -1,
    "num_threads": 1,
    "learning_rate": 0.1,
    "min_data_in_leaf": 40,
    "lambda_l2": 5.0,
    "feature_fraction": 0.7,
    "max_bin": 63,
    "deterministic": True,
}

Answers = tuple[np.ndarray, np.ndarray]
"""Next activities and remaining days."""


def rivals(trial: Trial, rows: np.ndarray) -> dict[str, Answers]:
    """For the prefixes that end at these rows of the export."""
    past = with_future(trial.export)
    table, categorical = _prefix_features(past, trial.attributes)
    day, next_day, end_day = (past[name].to_numpy() for name in ("day", "next_day", "end_day"))
    dates = np.quantile(day, np.linspace(0.02, 0.99, DAYS))
    pairs = [
        (row, date) for date in dates for row in np.flatnonzero((day <= date) & (next_day > date))
    ]
    chosen, dates = np.random.default_rng(0).permutation(np.array(pairs))[:MOST_EXAMPLES].T
    chosen = chosen.astype(int)

    def features(rows: np.ndarray, date: np.ndarray | float) -> np.ndarray:
        idle = date - day[rows]
        return np.column_stack([table[rows], idle, idle + table[rows, -1]])

    finished = past[CASE].is_in(trial.finished.implode()).to_numpy()[chosen]
    seen, asked = features(chosen, dates), features(rows, trial.as_of.timestamp() / DAY)
    left = np.where(finished, end_day[chosen] - dates, np.nan)
    names, labels = np.unique(past["next"].to_numpy()[chosen].astype(str), return_inverse=True)
    found = {
        "rule": _rule(seen[:, 0], labels, left, asked[:, 0]),
        "trees": _trees(seen, labels, left, asked, categorical),
    }
    return {rival: (names[steps], days) for rival, (steps, days) in found.items()}


def _rule(last: np.ndarray, labels: np.ndarray, left: np.ndarray, asked: np.ndarray) -> Answers:
    steps, days, known = np.zeros(len(asked), int), np.zeros(len(asked)), ~np.isnan(left)
    for activity in np.unique(asked):
        same = last == activity
        steps[asked == activity] = np.bincount(labels[same] if same.any() else labels).argmax()
        days[asked == activity] = np.median(left[known & same if (known & same).any() else known])
    return steps, days


def _trees(
    seen: np.ndarray,
    labels: np.ndarray,
    left: np.ndarray,
    asked: np.ndarray,
    categorical: list[int],
) -> Answers:
    known = ~np.isnan(left)
    data = lightgbm.Dataset(seen[known], left[known], categorical_feature=categorical)
    days = lightgbm.train(TREES | {"objective": "l1"}, data, 150).predict(asked).clip(0)
    top = np.argsort(-np.bincount(labels), kind="stable")[:CLASSES]
    among = np.isin(labels, top)
    classes = (labels[among, None] == top).argmax(axis=1)
    data = lightgbm.Dataset(seen[among], classes, categorical_feature=categorical)
    multiclass = {"objective": "multiclass", "num_class": len(top) + 1}
    settings = TREES | multiclass | {"max_delta_step": 2.0, "num_leaves": 15}
    return top[lightgbm.train(settings, data, 40).predict(asked)[:, :-1].argmax(axis=1)], days


def _prefix_features(events: pl.DataFrame, attributes: list[str]) -> tuple[np.ndarray, list[int]]:
    """A table from the last activity to the case's age, and its categorical columns."""
    counts = events[ACTIVITY].value_counts().sort("count", ACTIVITY, descending=True)
    events, day = events.with_columns(code=pl.col(ACTIVITY).rank("dense")), pl.col("day")
    columns = [pl.col("code").shift(back).over(CASE) for back in range(RECENT)]
    categorical = list(range(RECENT))
    for name in attributes:
        latest = pl.col(name).forward_fill().over(CASE)
        if events.schema[name] == pl.String:
            categorical.append(len(columns))
            latest = latest.rank("dense")
        columns.append(latest)
    columns += [(pl.col(ACTIVITY) == n).cum_sum().over(CASE) for n in counts[ACTIVITY][:COUNTED]]
    columns += [pl.int_range(pl.len()).over(CASE), day.diff().over(CASE)]
    columns += [pl.col(TIME).dt.hour(), pl.col(TIME).dt.weekday(), day - day.min().over(CASE)]
    table = events.select(column.cast(pl.Float64).alias(str(n)) for n, column in enumerate(columns))
    return table.to_numpy(), categorical
