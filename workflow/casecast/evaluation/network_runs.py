"""The network's run in a study. It starts from cached tensors, and predicts on JAX's device."""

import time

import jax
import numpy as np

from casecast.evaluation.runs import Run
from casecast.features.tensors import Tensors
from casecast.learners.network.fitting import choose_recipe, find_device, train_network
from casecast.network.architecture import TrainedNetwork
from casecast.network.batches import Examples
from casecast.network.blocks import PrefixTrie
from casecast.network.module import class_logits, lane_count
from casecast.network.numpy_inference import log_softmax
from casecast.settings import Learning
from casecast.snapshots.splits import SAMPLE_PER_VALIDATION


def run_network(
    tensors: Tensors, learning: Learning, protocol: str = "complete"
) -> tuple[Run, TrainedNetwork]:
    """Train on a fold and predict its test prefixes. Compiling is timed apart."""
    compiling: list[tuple[float, float]] = []

    def note(event: str, start_time: float, end_time: float, **_: str | int) -> None:
        if event.startswith("/jax/core/compile/"):
            # A span is reported after those inside it, which it replaces.
            compiling[:] = [span for span in compiling if span[0] < start_time]
            compiling.append((start_time, end_time))

    def seconds(start: float, end: float) -> float:
        return end - start - sum(last - first for first, last in compiling if start <= first < end)

    device, recipe = find_device(learning.device), choose_recipe(learning, tensors)
    limit = None if protocol == "complete" else SAMPLE_PER_VALIDATION
    jax.monitoring.register_event_time_span_listener(note)
    try:
        began = time.time()
        result = train_network(tensors, recipe, learning, limit)
        trained = time.time()
        with jax.default_device(device):
            packing = PrefixTrie(Examples(**vars(tensors.test))).pack(lane_count())
            logits = class_logits(result.best, packing, np.flatnonzero(tensors.test.scored))
        probabilities, ended = np.exp(log_softmax(logits)), time.time()
    finally:
        jax.monitoring.unregister_event_time_span_listener(note)

    run = Run(
        classes=tensors.classes,
        probabilities=probabilities,
        validation_accuracy=result.accuracy,
        input_width=tensors.width,
        train_seconds=seconds(began, trained),
        predict_seconds=seconds(trained, ended),
        compile_seconds=sum(last - first for first, last in compiling),
        device=device.device_kind,
        history=[(seconds(began, when), accuracy) for when, accuracy in result.history],
    )
    return run, result.best
