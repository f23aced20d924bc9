"""The boosting baseline: LightGBM's trees on all that `Full` knows, and a summary of the past."""

from collections.abc import Iterator
from dataclasses import dataclass
from time import perf_counter

import lightgbm
import numpy as np
import polars as pl
from jaxtyping import Float, Int

from casecast.features.event_features import misleading, signals
from casecast.features.selection import Attributes
from casecast.learners.fit import Fit, scored_rows
from casecast.learners.ngram import contexts_of
from casecast.logs.schema import ACTIVITY
from casecast.snapshots.splits import Fold
from casecast.vocabulary import Vocabulary

RECENT = 6
"""The number of last activities that the trees see one by one."""
COUNTED = 40
"""The number of commonest activities whose occurrences so far are counted."""
OWN_MODEL = 2000
"""An activity that ends this many training prefixes gets trees of its own. The rest share theirs.

A round grows a tree for each possible answer, and few answers follow any one activity.
"""
ROUNDS = 500
PATIENCE = 10
TREES = {
    "objective": "multiclass",
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 10,
    "min_data_per_group": 20,
    "min_gain_to_split": 2.0,
    "feature_fraction": 0.7,
    "max_bin": 63,
    # Without these two, the step for a rare answer is huge and training diverges.
    "lambda_l2": 5.0,
    "max_delta_step": 2.0,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}

Table = Float[np.ndarray, "prefixes columns"]


@dataclass(frozen=True)
class _Trees:
    followers: Int[np.ndarray, " followers"]
    """The classes that these trees choose among."""
    booster: lightgbm.Booster | None
    """None where there is nothing to choose."""

    def predict(self, table: Table) -> Float[np.ndarray, "prefixes followers"]:
        if self.booster is None or not len(table):
            return np.ones((len(table), len(self.followers)))
        return np.asarray(self.booster.predict(table, num_threads=1))


def run_boosting(fold: Fold, attributes: Attributes, seed: int) -> Fit:
    started = perf_counter()
    prefixes = fold.prefixes
    train, validation, test = scored_rows(fold)
    columns, categorical = zip(*_columns(fold, attributes), strict=True)
    table = np.stack(columns, axis=1, dtype=np.float32)
    classes = Vocabulary.of(prefixes["next"].filter(train))
    answers = classes.codes(prefixes["next"])
    groups = _groups(columns[0], train)
    models = {
        group: _fit(table, categorical, answers, train & rows, validation & rows, seed)
        for group in np.unique(groups[train])
        for rows in [groups == group]
    }

    def predict(part: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((part.sum(), len(classes)), np.float32)
        for group, trees in models.items():
            chosen = groups == group
            cells = np.ix_(chosen[part], trees.followers)
            probabilities[cells] = trees.predict(table[part & chosen])
        return probabilities

    accuracy = np.mean(predict(validation).argmax(axis=1) == answers[validation])
    trained = perf_counter()
    return Fit(
        classes=classes.values,
        probabilities=predict(test),
        validation_accuracy=float(accuracy),
        input_width=table.shape[1],
        train_seconds=trained - started,
        predict_seconds=perf_counter() - trained,
    )


def _columns(fold: Fold, attributes: Attributes) -> Iterator[tuple[np.ndarray, bool]]:
    """The trees' inputs, the last activity first, and whether each is categorical."""
    trained = fold.prefixes["part"] == "train"
    lengths = fold.prefixes["length"].to_numpy()
    activities = Vocabulary.of(fold.events[ACTIVITY].filter(trained)).codes(fold.events[ACTIVITY])
    for recent in contexts_of(activities, lengths, RECENT).T:
        yield np.maximum(recent, -1), True  # LightGBM takes a negative category as missing.

    starts = np.arange(len(lengths)) + 1 - lengths
    commonest = np.argsort(-np.bincount(activities[trained.to_numpy()]), kind="stable")
    for activity in commonest[:COUNTED]:
        here = activities == activity
        totals = np.cumsum(here, dtype=np.int32)
        yield totals - (totals - here)[starts], False

    for signal in signals(fold.events, attributes).drop(misleading(fold.part("train"))):
        if categorical := signal.dtype == pl.String:
            values = Vocabulary.of(signal.filter(trained)).codes(signal)
        else:
            values = signal.to_numpy()
        yield values, categorical
        if signal.name.startswith(("waiting", "change of")):
            yield np.where(lengths > 1, np.roll(values, 1), -1), categorical


def _groups(activities: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Which trees answer each prefix. The rarest and unseen activities are group -1."""
    counts = np.bincount(activities[train])
    counts[counts == counts[counts > 0].min()] = 0
    return np.where(np.isin(activities, np.flatnonzero(counts >= OWN_MODEL)), activities, -1)


def _fit(
    table: Table,
    categorical: tuple[bool, ...],
    answers: np.ndarray,
    train: np.ndarray,
    validation: np.ndarray,
    seed: int,
) -> _Trees:
    """Add trees until the log loss on validation prefixes stops falling."""
    followers = np.unique(answers[train])
    if len(followers) == 1:
        return _Trees(followers, None)
    judged = validation & np.isin(answers, followers)

    def dataset(rows: np.ndarray) -> lightgbm.Dataset:
        labels = np.searchsorted(followers, answers[rows])
        kinds = np.flatnonzero(categorical).tolist()
        return lightgbm.Dataset(table[rows], labels, categorical_feature=kinds)

    settings = TREES | {"num_class": len(followers), "seed": seed % 2**31}
    if not judged.any():
        return _Trees(followers, lightgbm.train(settings, dataset(train), PATIENCE))
    stop = lightgbm.early_stopping(PATIENCE, verbose=False, min_delta=1e-4)
    booster = lightgbm.train(settings, dataset(train), ROUNDS, [dataset(judged)], callbacks=[stop])
    return _Trees(followers, booster)
