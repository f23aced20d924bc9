from dataclasses import replace

import numpy as np
import pytest

from casecast.network.network import Network
from casecast.network.noise import Noise
from casecast.network.recipe import PAPER

NETWORK = Network(7, 4, 0, "gru", layers=1, hidden=5, embedding=0, readout=0)


def noise_of(examples, **changes):
    return Noise(examples, [0, 1], NETWORK, replace(PAPER, **changes), np.random.default_rng(0))


def test_the_papers_recipe_hides_nothing(random_examples):
    examples = random_examples([10] * 50)
    noise = noise_of(examples)
    assert noise.silent
    assert noise.shown(examples.columns.T, noise.blind()).all()


def test_attributes_are_hidden_at_their_rate_and_activities_never(random_examples):
    examples = random_examples([10] * 1000)
    noise = noise_of(examples, attribute_dropout=0.25)
    shown = noise.shown(examples.columns.T, noise.blind()).mean(axis=1)
    assert shown.tolist() == [1, pytest.approx(0.75, abs=0.02)]


def test_a_case_goes_blind_after_its_first_event_and_stays_so(random_examples):
    blind = noise_of(random_examples([10] * 2000), blind_share=0.2).blind().reshape(-1, 10)
    assert not blind[:, 0].any()
    assert (np.diff(blind.astype(int)) >= 0).all()
    assert blind[:, -1].mean() == pytest.approx(1 - 0.98**9, abs=0.03)
