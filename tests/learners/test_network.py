from dataclasses import replace

import jax
import numpy as np
import pytest

from casecast.errors import CasecastError
from casecast.evaluation.network_runs import run_network
from casecast.features.tensors import Part, Tensors
from casecast.learners.network.fitting import choose_recipe, train_network
from casecast.network.batches import Examples
from casecast.network.training import Validation, Validator
from casecast.settings import Learning


def echoes(cases, seed):
    """Cases of four events, where what follows each prefix is its first activity."""
    activities = np.random.default_rng(seed).integers(0, 3, (cases, 4)).astype(np.int32)
    columns, lengths = activities.reshape(-1, 1), np.tile(np.arange(1, 5, dtype=np.int32), cases)
    weights = np.ones(columns.shape, np.float32)
    return Part(columns, weights, lengths, activities[:, 0].repeat(4), lengths > 1)


TENSORS = Tensors(echoes(900, 0), echoes(100, 1), echoes(100, 2), 3, list("abc"), [0])


@pytest.fixture(scope="module")
def by_the_paper():
    return run_network(TENSORS, Learning(recipe="paper", training={"hidden": 8}, device="cpu"))


def test_the_papers_recipe_validates_100_times_and_keeps_the_best_state(by_the_paper):
    fit, network = by_the_paper
    kept = Validator(Examples(**vars(TENSORS.validation)), None, None)(network).accuracy
    assert len(fit.history) == 100
    assert kept == max(accuracy for _, accuracy in fit.history) > fit.history[0][1]
    assert fit.device == "cpu"


@pytest.mark.parametrize(("cell", "layers"), [("gru", 2), ("lstm", 1)])
def test_each_cell_learns_to_remember(cell, layers):
    training = {"cell": cell, "layers": layers, "hidden": 16, "epochs": 15}
    fit, _ = run_network(TENSORS, Learning(training=training))
    assert np.mean(fit.probabilities.argmax(1) == TENSORS.test.labels[TENSORS.test.scored]) > 0.99


def test_a_limited_validation_scores_a_fresh_sample_each_time(by_the_paper):
    validate = Validator(Examples(**vars(TENSORS.validation)), 60, np.random.default_rng(0))
    first, second = validate(by_the_paper[1]), validate(by_the_paper[1])
    assert len(first.labels) == len(second.labels) == 60
    assert first.labels.tolist() != second.labels.tolist()


def test_calibration_undoes_overconfidence():
    random = np.random.default_rng(0)
    true = random.normal(0, 2, (20_000, 3))
    labels = (true + random.gumbel(size=true.shape)).argmax(axis=1)
    assert Validation(1.25 * true, labels).calibration()[0] == pytest.approx(0.8, abs=0.03)


def test_calibration_scales_the_logits_of_the_classes_and_no_others(monkeypatch):
    tensors = replace(TENSORS, binary_labels=(TENSORS.train.columns == 0).astype(np.int8))
    learning, outputs = Learning(training={"epochs": 1, "hidden": 8, "validations": 1}), []
    for factor in (1.0, 0.5):
        monkeypatch.setattr(Validation, "calibration", lambda _, factor=factor: (factor, 0.0))
        trained = train_network(tensors, choose_recipe(learning, tensors), learning).best
        outputs.append(trained.parameters["output"])
    for name in ("kernel", "bias"):
        np.testing.assert_allclose(outputs[1][name], outputs[0][name] * [0.5, 0.5, 0.5, 1])


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="this machine has a GPU")
def test_asking_for_a_gpu_where_there_is_none_is_an_error():
    with pytest.raises(CasecastError, match="device: gpu"):
        run_network(TENSORS, Learning(device="gpu"))
