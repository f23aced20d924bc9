"""One tiny study, run once in a folder whose every name is awkward, and copied for each test."""

import csv
import json
import logging
import os
import random
import shutil
import subprocess
import sys
from contextlib import chdir
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from snakemake.cli import args_to_api, parse_args
from snakemake.logging import logger

CHECKOUT = Path(__file__).parents[2]
ODD = "a 'b' \"c\" {d} $HOME [é]"


class Folder:
    """A user's folder, with a simulated log and the settings of a study."""

    def __init__(self, path):
        self.path = path
        self.log_file = path / f"log {ODD}.csv"
        self.results = path / f"results {ODD}"
        self.log = {"name": "é 'x' \"y\" $z", "path": self.log_file.name, "case": f"id {ODD}"}
        self.settings = {
            "logs": [self.log],
            "features": ["None", "Clust3"],
            "folds": 1,
            "training": {"epochs": 1, "hidden": 8, "validations": 1},
            "device": "cpu",
            "results": self.results.name,
        }

    @property
    def log_results(self):
        return self.results / self.log["name"]

    def write_log(self, seed=0):
        rng = random.Random(seed)
        with self.log_file.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow([f"id {ODD}", "activity", "timestamp", f"verdict {ODD}"])
            for case in range(90):
                steps = ["Open", "Check", "Check", rng.choice(["Pay", "Refuse"]), "Close"]
                for place, activity in enumerate(steps[: 2 if case > 86 else 5]):
                    time = datetime(2024, 1, 1) + timedelta(
                        days=case if case <= 86 else 89, hours=20 * place + rng.random()
                    )
                    writer.writerow([case, activity, f"{time:%F %T}", rng.choice("xyz")])

    def _flags(self):
        (self.path / "study.json").write_text(json.dumps(self.settings))
        return ["--configfile", "study.json"]

    def start(self, *words, **options):
        """Start `casecast run`."""
        command = [sys.executable, "-c", "from casecast.cli import main; main()", "run"]
        return subprocess.Popen(
            [*command, *self._flags(), *words],
            cwd=self.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )

    def run(self, *words, status=0, **options):
        process = self.start(*words, **options)
        output, _ = process.communicate()
        assert process.returncode == status, output
        assert "Traceback" not in output
        return output

    def plan(self, *words, snakefile=CHECKOUT / "Snakefile"):
        """The jobs of a dry run, each as its rule and wildcards, less the log's own name."""
        jobs = set()

        def note(record: logging.LogRecord):
            if hasattr(record, "wildcards") and record.rule_name != "all":
                values = dict(record.wildcards.items())
                names = [values.get(key) for key in ("log", "fold", "features")]
                shown = [name for name in names if name not in (None, self.log["name"], "0")]
                jobs.add(" ".join([record.rule_name, *shown]))
            return record.levelno >= logging.ERROR

        logger.addFilter(note)
        try:
            with chdir(self.path):
                parser, args = parse_args([*words, "-s", str(snakefile), "-n", *self._flags()])
                assert args_to_api(args, parser)
        finally:
            logger.removeFilter(note)
        return jobs

    def finished_jobs(self):
        """When each job last ran to its end."""
        return {path: path.stat().st_mtime_ns for path in self.results.glob("**/jobs/*.tsv")}


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The study after a fresh run. Tests that change anything take `copy`."""
    folder = Folder(tmp_path_factory.mktemp("finished") / ODD)
    folder.path.mkdir()
    folder.write_log()
    folder.output = folder.run()
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    shutil.copytree(finished.path, tmp_path / ODD, symlinks=True)
    return Folder(tmp_path / ODD)


@pytest.fixture
def fresh(tmp_path):
    folder = Folder(tmp_path / ODD)
    folder.path.mkdir()
    folder.write_log()
    return folder


@pytest.fixture
def checkout(tmp_path):
    """A copy of the workflow, to edit."""
    names = ["Snakefile", "config.yaml", "envs", "resources", "workflow"]
    root = tmp_path / "checkout"
    leave_out = lambda folder, found: set(found) - set(names) if Path(folder) == CHECKOUT else []  # noqa: E731
    return Path(shutil.copytree(CHECKOUT, root, ignore=leave_out))


@pytest.fixture
def fake_gpu(tmp_path, monkeypatch):
    """An nvidia-smi that lists one GPU."""
    program = tmp_path / "bin" / "nvidia-smi"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'GPU 0: Mock (UUID: GPU-0)'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
