"""The recurrent network on a feature set. Only training imports JAX."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from casecast.features.clusters import Clusters
from casecast.features.encoding import Encoder, fit_encoder
from casecast.features.feature_sets import FeatureSet
from casecast.features.tensors import build_tensors
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.learners.network.weights import load_network, save_network
from casecast.logs.schema import ACTIVITY
from casecast.network.architecture import TrainedNetwork
from casecast.network.blocks import Cases
from casecast.network.numpy_inference import NumpyNetwork, log_softmax
from casecast.snapshots.prefixes import Rows, Seconds, prefix_lengths
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes

ENCODER, NETWORK, CLUSTERS = "encoder.json", "network.safetensors", "clusters.safetensors"
SUFFIX_DROPOUT = 0.25
"""A continuation's events have no attributes or times, so this share of cases is shown that way."""


@dataclass(frozen=True)
class NetworkPredictor(Predictor):
    targets: Targets
    clusters: Clusters | None
    encoder: Encoder
    trained: TrainedNetwork

    @classmethod
    def fit(cls, data: TrainingData) -> Self:
        """The workflow takes these four steps as four jobs, and caches each."""
        from casecast.features.clustering import fit_clusters
        from casecast.learners.network.fitting import choose_recipe, train_network

        settings, features = data.settings, FeatureSet.parse(data.settings.features)
        clustering = clusters = None
        if features.clusters:
            clustering = fit_clusters(data.train, data.attributes, features, settings.seed)
            clusters = clustering.clusters
        encoder = fit_encoder(data.train, features, data.attributes, clusters)
        tensors = build_tensors(data.fold, encoder, data.targets, clustering)
        recipe = choose_recipe(settings, tensors)
        if data.targets.continuation:
            recipe = replace(recipe, suffix_dropout=SUFFIX_DROPOUT)
        result = train_network(tensors, recipe, settings, progress=data.progress)
        return cls(data.targets, clusters, encoder, result.best)

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        inputs = self.encoder.encode(
            events, self.clusters.assign(events) if self.clusters else None
        )
        cases = Cases(inputs.columns, inputs.weights, prefix_lengths(events))
        return self._prediction(*self._network.read(cases, rows))

    def extend(self, states: np.ndarray, activities: Codes) -> Prediction:
        # The first classes are the activities, in the order of their columns.
        known = (activities < self.encoder.fields[ACTIVITY].width)[:, None]
        return self._prediction(*self._network.extend(states, activities[:, None] * known, known))

    def _prediction(self, logits: np.ndarray, states: np.ndarray) -> Prediction:
        of_classes, binary = np.split(logits.astype(float), [len(self.targets.classes)], axis=1)
        return Prediction(np.exp(log_softmax(of_classes)), binary, states)

    @cached_property
    def _network(self) -> NumpyNetwork:
        return NumpyNetwork(self.trained)

    def save(self, folder: Path) -> None:
        self.encoder.save(folder / ENCODER)
        save_network(self.trained, folder / NETWORK)
        if self.clusters:
            self.clusters.save(folder / CLUSTERS)

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        trained = load_network(files[NETWORK])
        outputs = trained.architecture.classes, trained.architecture.binary_outputs
        if outputs != (len(targets.classes), targets.binary_outputs):
            raise ValueError("The targets do not fit the network.")
        clusters = Clusters.load(files[CLUSTERS]) if CLUSTERS in files else None
        return cls(targets, clusters, Encoder.load(files[ENCODER]), trained)

    @property
    def features(self) -> str:
        return self.encoder.features.name

    @property
    def attributes(self) -> list[str]:
        encoded = self.encoder.used([*self.encoder.case_attributes, *self.encoder.attributes])
        return list(dict.fromkeys(encoded + (self.clusters.attributes if self.clusters else [])))

    @property
    def input_width(self) -> int:
        return self.encoder.width
