"""The paper's whole grid for BPIC13 on two cores, and the share of it that is not work."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Row, Setup, Task, command, jobs
from benchmarks.logs import Entry, paper_logs, preset

CORES = 2


def tasks(setup: Setup) -> Iterator[Task]:
    for log, entry in paper_logs(setup).items():
        if log != "BPIC12" or setup.only:
            yield Task(log, "grid", partial(_grid, entry, setup), CORES)


def run_study(study: dict[str, Any], setup: Setup, *targets: str) -> Row:
    """`casecast run` in an empty folder, so with an empty compilation cache."""
    Path("study.json").write_text(json.dumps(study | {"device": setup.device}))
    cores = str(len(setup.cores[:CORES]))
    row = command("run", *targets, "--configfile", "study.json", "--cores", cores)
    # The jobs are not the command's own children, so its peak leaves them out.
    return row | {"peak MB": max(process["peak MB"] for process in [row, *jobs()])}


def _grid(entry: Entry, setup: Setup) -> list[Row]:
    study = preset() | {"logs": [entry], "training": setup.training}
    if setup.tiny:
        study |= {"features": ["None", "Clust20"], "folds": 1}
    row = run_study(study, setup, "results/summary.csv")
    done = jobs()
    # A core that waits for another's job counts as overhead too.
    share = sum(job["seconds"] for job in done) / (row["seconds"] * len(setup.cores[:CORES]))
    return [{"work": "grid", **row, "jobs": len(done), "overhead": 1 - share}]
