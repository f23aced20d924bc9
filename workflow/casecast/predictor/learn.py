"""From a log to a model, with a measure of how far to trust it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

import jax
import polars as pl

from casecast import __version__
from casecast.errors import CasecastError
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes, select_attributes
from casecast.features.splits import Fold, split_cases, split_for_use
from casecast.features.vocabulary import Vocabulary
from casecast.logs.event_log import EventLog
from casecast.logs.running import fit_end_rule, running_cases
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.logs.table import quoted
from casecast.predictor.fitting import fit_forecaster
from casecast.predictor.manifest import Manifest
from casecast.predictor.model import Model
from casecast.predictor.quality import assess
from casecast.settings import ATTRIBUTE_THRESHOLD, Clusterer, Learning, LogOptions, Splitting
from casecast.study.gru import require_device

Stages = Callable[[str, float], None]
"""Is told what is being done, and the share of it that is done."""


def fit_model(
    log: EventLog,
    options: LogOptions,
    features: str,
    learning: Learning,
    threshold: float = ATTRIBUTE_THRESHOLD,
    clusterer: Clusterer = "builtin",
    progress: Stages = lambda stage, share: None,
) -> Model:
    """Fit twice: on earlier cases to measure quality on later ones, then on the whole log."""
    events = log.events
    activities = Vocabulary.of(events[ACTIVITY]).values
    if unknown := [name for name in options.outcomes if name not in activities]:
        raise CasecastError(
            f"The setting `outcomes` names {quoted(unknown)}, which the log does not have. "
            f"Its activities are {quoted(activities)}."
        )
    attributes = Attributes.of(select_attributes(events, options, threshold))
    rule = fit_end_rule(events, options.end_activities)
    running = running_cases(events, rule)
    everything = Fold.of(events, split_for_use(events, running, learning.seed))
    fit = partial(
        fit_forecaster,
        attributes=attributes,
        features=FeatureSet.parse(features),
        outcomes=list(dict.fromkeys(options.outcomes)),
        learning=learning,
        clusterer=clusterer,
    )
    with jax.default_device(require_device(learning.device)):
        trial, held_out = _hold_out(events, running, learning.seed)
        quality = []
        if trial:
            tried = fit(trial, progress=partial(progress, "Measuring quality"))
            quality = assess(tried, trial, learning.seed)
        forecaster = fit(everything, progress=partial(progress, "Fitting the model"))
    texts = [
        name for name in (ACTIVITY, *forecaster.attributes) if events.schema[name] == pl.String
    ]
    manifest = Manifest(
        casecast=__version__,
        features=features,
        cases=events[CASE].n_unique(),
        running_cases=len(running),
        layout=log.layout,
        end_rule=rule,
        known_values={name: Vocabulary.of(events[name]).values for name in texts},
        held_out=held_out,
        quality=quality,
    )
    return Model(forecaster, manifest)


def _hold_out(events: pl.DataFrame, running: pl.Series, seed: int) -> tuple[Fold | None, str]:
    """The fold on which to measure quality, and which cases it tests, in words."""
    choices: list[tuple[Literal["temporal", "folds"], pl.DataFrame, str]] = [
        (
            "temporal",
            events.drop_nulls(TIME),
            "the latest third of the cases, by a model of the log as it stood before them",
        ),
        ("folds", events, "a random third of the cases, because times do not set any apart"),
    ]
    for split, usable, words in choices:
        with suppress(CasecastError):
            prefixes = split_cases(usable, running, Splitting(split=split, folds=1, seed=seed), 0)
            return Fold.of(usable, prefixes), words
    return None, "no cases, because the log has too few to hold any out"
