"""The recurrent network on a feature set. Only training imports JAX."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from casecast.features.clusters import Clusters
from casecast.features.encoding import Encoder, fit_encoder
from casecast.features.feature_sets import FeatureSet
from casecast.features.tensors import build_tensors
from casecast.files import read_json, write_json
from casecast.learners.base import Prediction, Predictor, TrainingData
from casecast.learners.network.moment_encoder import MomentEncoder, encode_landmarks
from casecast.learners.network.weights import load_network, save_network
from casecast.logs.schema import ACTIVITY
from casecast.network.architecture import TrainedNetwork
from casecast.network.blocks import Cases
from casecast.network.numpy_inference import NumpyNetwork, log_softmax
from casecast.snapshots.prefixes import Rows, Seconds, prefix_lengths
from casecast.snapshots.targets import Targets
from casecast.snapshots.transitions import Codes

ENCODER, NETWORK, CLUSTERS = "encoder.json", "network.safetensors", "clusters.safetensors"
MOMENTS = "moments.json"
SUFFIX_DROPOUT = 0.25
"""A continuation's events have no attributes or times, so this share of cases is shown that way."""

Outputs = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The probabilities of the classes, the logits of the binary outputs, and the hidden states."""


@dataclass(frozen=True)
class NetworkPredictor(Predictor):
    targets: Targets
    clusters: Clusters | None
    encoder: Encoder
    trained: TrainedNetwork
    moments: MomentEncoder | None = None
    """None for a network that has seen no case between two events."""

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
        moments, landmarks = encode_landmarks(data)
        result = train_network(tensors, recipe, settings, None, data.progress, landmarks)
        return cls(data.targets, clusters, encoder, result.best, moments)

    def predict(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Prediction:
        following, binary, states = self.outputs(events, rows, idle)
        return Prediction.of_logits(self.targets, following, binary, states)

    def outputs(self, events: pl.DataFrame, rows: Rows, idle: Seconds) -> Outputs:
        inputs = self.encoder.encode(
            events, self.clusters.assign(events) if self.clusters else None
        )
        cases = Cases(inputs.columns, inputs.weights, prefix_lengths(events))
        moments = self.moments.encode(events, rows, idle) if self.moments else None
        return self._split(*self._network.read(cases, rows, moments))

    def extend(self, states: np.ndarray, activities: Codes) -> Prediction:
        # The first classes are the activities, in the order of their columns.
        known = (activities < self.encoder.fields[ACTIVITY].width)[:, None]
        columns = activities[:, None] * known
        following, _, states = self._split(*self._network.extend(states, columns, known))
        return Prediction(following, states=states)

    def _split(self, logits: np.ndarray, states: np.ndarray) -> Outputs:
        of_classes, binary = np.split(logits.astype(float), [len(self.targets.classes)], axis=1)
        return np.exp(log_softmax(of_classes)), binary, states

    @cached_property
    def _network(self) -> NumpyNetwork:
        return NumpyNetwork(self.trained)

    def save(self, folder: Path) -> None:
        self.encoder.save(folder / ENCODER)
        save_network(self.trained, folder / NETWORK)
        if self.moments:
            write_json(folder / MOMENTS, asdict(self.moments))
        if self.clusters:
            self.clusters.save(folder / CLUSTERS)

    @classmethod
    def load(cls, files: Mapping[str, Path], targets: Targets) -> Self:
        trained = load_network(files[NETWORK])
        outputs = trained.architecture.classes, trained.architecture.binary_outputs
        if outputs != (len(targets.classes), targets.binary_outputs):
            raise ValueError("The targets do not fit the network.")
        clusters = Clusters.load(files[CLUSTERS]) if CLUSTERS in files else None
        moments = MomentEncoder(**read_json(files[MOMENTS])) if MOMENTS in files else None
        return cls(targets, clusters, Encoder.load(files[ENCODER]), trained, moments)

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
