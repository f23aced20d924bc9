"""Fitting a forecaster to the training and validation cases of a fold."""

from dataclasses import replace

import jax

from casecast.features.feature_sets import FeatureSet
from casecast.features.pipeline import encode_fold
from casecast.features.selection import Attributes
from casecast.forecast.forecaster import Forecaster
from casecast.forecast.questions import Questions
from casecast.learners.network import choose_recipe, fit_network, require_device
from casecast.network.training import Progress
from casecast.settings import Clusterer, Learning
from casecast.snapshots.splits import Fold

BLIND_SHARE = 0.25
"""About this share of training cases goes on by activities alone, as a continuation does."""
LONGEST_CONTINUATION = 200


def fit_forecaster(
    fold: Fold,
    attributes: Attributes,
    features: FeatureSet,
    outcomes: list[str],
    learning: Learning,
    clusterer: Clusterer = "builtin",
    progress: Progress | None = None,
) -> Forecaster:
    device, train = require_device(learning.device), fold.part("train")
    clusters, encoder, tensors = encode_fold(fold, attributes, features, learning.seed, clusterer)
    questions = Questions.fit(train, outcomes)
    recipe = replace(choose_recipe(learning, tensors), blind_share=BLIND_SHARE)
    answers = questions.answers(train)
    with jax.default_device(device):
        best = fit_network(tensors, recipe, learning.seed, answers=answers, progress=progress).best
    longest = min(int(tensors.train.lengths.max()), LONGEST_CONTINUATION)
    trained = replace(best, parameters=jax.device_get(best.parameters))
    return Forecaster(encoder, clusters, trained, questions, longest)
