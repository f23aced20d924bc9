import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)


def test_tables_give_medians_and_the_peers_ratio(tmp_path):
    from benchmarks.results import Results

    results = Results(tmp_path / "runs.jsonl")
    for tool, seconds in [("casecast", 1), ("casecast", 90), ("casecast", 2), ("peer", 7)]:
        rows = [{"work": "fit", "tool": tool, "seconds": seconds, "accuracy": 0.5}]
        results.add(tool, seconds, "training", "log", "cpu", rows)
    assert Results(tmp_path / "runs.jsonl").table("training", "cpu").splitlines()[2:] == [
        "| log | fit | casecast | 2 | 50.0% | 3 |  |",
        "| log | fit | peer | 7 | 50.0% | 1 | 3.5 |",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="pins processes to cores")
def test_a_second_command_keeps_the_runs_of_the_first(tmp_path):
    pytest.importorskip("pm4py")
    pytest.importorskip("r4pm")
    output = tmp_path / "runs.jsonl"
    words = ["-m", "benchmarks", "reading", "--tiny", "--repeats", "1", "--output", output]
    for _ in range(2):
        subprocess.run([sys.executable, *words], cwd=ROOT, check=True, capture_output=True)
    rows = [json.loads(line)["rows"][0] for line in output.read_text().splitlines()]
    assert len(rows) == len({row["tool"] for row in rows}) == 4
    assert len({row["events"] for row in rows}) == 1


@pytest.mark.parametrize("layout", ["WholeCases", "Prefixes"])
def test_the_pytorch_peer_learns_from_each_prefix_once_as_a_plain_gru_would(layout):
    torch = pytest.importorskip("torch")
    from benchmarks import logs, pytorch

    from casecast.features.tensors import dense_prefix

    tensors = logs.encode(*logs.first_fold({"name": "demo", "path": str(logs.DEMO)}), "Raw")
    test, peer, cpu = tensors.test, getattr(pytorch, layout), torch.device("cpu")
    network = pytorch.Network(tensors.width, 8, len(tensors.classes)).requires_grad_(False)
    rows = np.flatnonzero(test.scored)
    prefixes = (dense_prefix(test, row, tensors.width, test.lengths[row]) for row in rows)
    states = torch.cat([network.gru(torch.tensor(prefix))[1] for prefix in prefixes])
    expected = network.output(states)

    predicted = pytorch.predict(network, tensors, peer, cpu)
    np.testing.assert_allclose(predicted, expected.softmax(dim=1), atol=1e-5)
    part = peer(test, tensors.width, cpu)
    batches = list(part.learning(64, np.random.default_rng(0)))
    learned = np.concatenate([batch.prefixes for batch in batches])
    logits = torch.cat([network(part.inputs, batch) for batch in batches])
    assert sorted(learned) == rows.tolist()
    np.testing.assert_allclose(logits[learned.argsort()], expected, atol=1e-5)
