import numpy as np
import pytest

from casecast.errors import CasecastError
from casecast.features.tensors import Part, Tensors
from casecast.learners.network import predict, train_gru
from casecast.learners.networks import load_network, save_network
from casecast.network.cases import Examples
from casecast.network.devices import find_device
from casecast.network.validation import Validator, Verdict, calibrate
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
    return train_gru(TENSORS, Learning(recipe="paper", training={"hidden": 8}, device="cpu"))


def test_the_papers_recipe_validates_100_times_and_keeps_the_best_state(by_the_paper):
    fit, network = by_the_paper
    validation = TENSORS.validation
    kept = np.mean(predict(network, validation).argmax(1) == validation.labels[validation.scored])
    assert len(fit.history) == 100
    assert kept == max(accuracy for _, accuracy in fit.history) > fit.history[0][1]
    assert fit.device == "cpu"


@pytest.mark.parametrize(("cell", "layers"), [("gru", 2), ("lstm", 1)])
def test_each_cell_learns_to_remember_and_survives_saving(cell, layers, tmp_path):
    training = {"cell": cell, "layers": layers, "hidden": 16, "epochs": 15}
    fit, network = train_gru(TENSORS, Learning(training=training))
    assert np.mean(fit.probabilities.argmax(1) == TENSORS.test.labels[TENSORS.test.scored]) > 0.99
    save_network(network, tmp_path / "network")
    assert np.array_equal(
        predict(load_network(tmp_path / "network"), TENSORS.test), fit.probabilities
    )


def test_a_limited_validation_scores_a_fresh_sample_each_time(by_the_paper):
    validate = Validator(Examples(**vars(TENSORS.validation)), 60, np.random.default_rng(0))
    first, second = validate(by_the_paper[1]), validate(by_the_paper[1])
    assert len(first.labels) == len(second.labels) == 60
    assert first.labels.tolist() != second.labels.tolist()


def test_calibration_undoes_overconfidence(by_the_paper):
    random, network = np.random.default_rng(0), by_the_paper[1]
    true = random.normal(0, 2, (20_000, 3))
    labels = (true + random.gumbel(size=true.shape)).argmax(axis=1)
    calibrated = calibrate(network, Verdict(1.25 * true, labels))
    ratio = calibrated.parameters["output.kernel"] / network.parameters["output.kernel"]
    np.testing.assert_allclose(ratio, 0.8, atol=0.03)


@pytest.mark.skipif(find_device("gpu") is not None, reason="this machine has a GPU")
def test_asking_for_a_gpu_where_there_is_none_is_an_error():
    with pytest.raises(CasecastError, match="device: gpu"):
        train_gru(TENSORS, Learning(device="gpu"))
