"""Settings, the preset, the environments and the choice of device."""

import gzip
import re
import runpy
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from casecast.errors import CasecastError
from casecast.logs.read import read_log
from casecast.pipeline.planning.config import check_settings
from casecast.pipeline.planning.devices import Placement
from casecast.pipeline.planning.sources import locate
from casecast.settings import Study

CHECKOUT = Path(__file__).parents[2]
PRESET = CHECKOUT / "workflow" / "presets" / "paper.yaml"
LOG = {"name": "a", "path": "a.csv"}


def test_the_schema_and_the_manual_follow_the_typed_settings():
    script = runpy.run_path(CHECKOUT / "workflow" / "scripts" / "describe_settings.py")
    for path, text in script["generated_files"]().items():
        assert path.read_text("utf-8") == text, "run `make settings`"


def test_the_snakefile_reads_settings_as_pydantic_does():
    config = yaml.safe_load("{folds: '5', training: {learning_rate: 1e-3}, only: null}")
    config["logs"] = [LOG]
    assert check_settings(config) == Study(**config).model_dump(exclude_none=True)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"logs": None}, "`logs`: the study names no log"),
        (
            {"logs": [LOG | {"timezon": "UTC"}]},
            "`logs.0.timezon`: no such setting; did you mean `timezone`?",
        ),
        ({"logs": [{"name": "a"}]}, "`logs.0`: give a `path`"),
        ({"logs": [{"name": "a", "url": "http://localhost/a.csv"}]}, "`logs.0.md5`"),
        ({"logs": [LOG | {"name": 2024}]}, "`logs.0.name`: 2024 is not text"),
        ({"logs": [LOG | {"name": "../a"}]}, "`logs.0.name`"),
        ({"logs": [LOG | {"name": "figures"}]}, "`logs.0.name`"),
        ({"logs": [LOG, LOG | {"name": "A"}]}, "`logs`: 'A' is there twice"),
        ({"only": ["b"]}, "`only`: there is no log 'b'; choose from a"),
        ({"only": "a"}, "`only`: 'a' is not a list; write [a]"),
        ({"features": ["Clust0"]}, "`features.0`: 'Clust0' is not None, Raw"),
        ({"features": ["Raw", "Raw"]}, "`features`: 'Raw' is there twice"),
        ({"baselines": ["network"]}, "`baselines`: there is no 'network'; choose from blend"),
        ({"folds": 0}, "`folds`"),
        ({"protocol": "table7"}, "`protocol`: 'table7' is not one of"),
        ({"training": {"learning_rate": "fast"}}, "`training.learning_rate`"),
        ({"training": {"learning_rate": "nan"}}, "`training.learning_rate`"),
    ],
)
def test_a_wrong_setting_is_named(edit, message):
    with pytest.raises(CasecastError, match=re.escape(message)):
        check_settings({"logs": [LOG]} | edit)


def test_a_missing_log_is_named(tmp_path):
    with pytest.raises(CasecastError, match=re.escape(str(tmp_path / "a.csv"))):
        locate(LOG, str(tmp_path), "results")


def test_edits_to_config_yaml_do_not_reach_the_preset(checkout):
    def plan(*words):
        command = [sys.executable, "-m", "snakemake", "--dry-run", "--printshellcmds", *words]
        done = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True)
        return sorted(line for line in done.stdout.splitlines() if "launch.py" in line)

    preset = ["--configfile", PRESET, "--config", "only=[BPIC13]"]
    before = plan(*preset)
    with (checkout / "config.yaml").open("a") as config:
        config.write("training: {hidden: 7}\nclusterer: pyclustering\n")
    assert any('"hidden": 7' in command for command in plan())
    assert plan(*preset) == before
    assert sum(".train_model " in command for command in before) == 8 * 3


def test_the_preset_reads_bpic14s_format(real_logs, tmp_path):
    (log,) = (
        log for log in Study(**yaml.safe_load(PRESET.read_text())).logs if log.name == "BPIC14"
    )
    head = real_logs / "BPIC14_Detail_Incident_Activity_head.csv.gz"
    (tmp_path / log.path).write_bytes(gzip.decompress(head.read_bytes()))
    events = read_log(tmp_path / log.path, log).events
    assert (events.height, events["case:concept:name"].n_unique()) == (201, 15)
    assert f"{events['time:timestamp'][0]:%F}" == "2013-01-07"
    assert set(log.attributes) <= set(events.columns)


def test_both_environments_pin_every_dependency_of_the_steps_alike():
    def pins(name):
        packages = yaml.safe_load((CHECKOUT / "envs" / name).read_text())["dependencies"][-1]["pip"]
        return {canonicalize_name(Requirement(pin).name): pin.split("==")[1] for pin in packages}

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    needed = project["dependencies"] + project["optional-dependencies"]["reference"]
    assert pins("cpu.yaml") == pins("cuda.yaml")
    for requirement in map(Requirement, needed):
        if requirement.name not in ("jsonschema", "snakemake", "typer"):
            assert pins("cpu.yaml")[canonicalize_name(requirement.name)] in requirement.specifier


@pytest.mark.parametrize(
    ("asked", "on_cluster", "expected"),
    [("auto", False, "gpu"), ("cpu", False, "cpu"), ("auto", True, "cpu"), ("gpu", True, "gpu")],
)
def test_auto_takes_this_machines_gpu_but_not_a_clusters(fake_gpu, asked, on_cluster, expected):
    assert Placement(asked, on_cluster, use_conda=True).device == expected


@pytest.mark.skipif(bool(find_spec("jax_plugins")), reason="JAX is built for a GPU")
def test_a_gpu_that_jax_cannot_use_is_skipped_by_auto_and_refused_by_gpu(fake_gpu):
    assert Placement("auto", on_cluster=False, use_conda=False).device == "cpu"
    with pytest.raises(CasecastError, match="extra `cuda`"):
        Placement("gpu", on_cluster=False, use_conda=False).check()
