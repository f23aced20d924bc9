"""Every command and Python call, with default settings, on logs that nothing was sped up for."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, Setup, Task, command, in_fresh_process, jobs, timed
from benchmarks.logs import DEMO
from benchmarks.overhead import CORES, run_study

LOGS = {
    "Production": "Production.csv.gz",
    "Repair": "xes/pm4py/03_repairExample.xes.gz",
    "BPIC14": "BPIC14_sequences.csv.gz",
}


def tasks(setup: Setup) -> Iterator[Task]:
    paths = {log: setup.folder / file for log, file in setup.chosen(LOGS).items()}
    for log, path in ({"demo": DEMO} if setup.tiny else paths).items():
        if log == "BPIC14":
            sequences, path = path, setup.scratch / "BPIC14.csv"
            in_fresh_process(partial(_unfold, sequences, path), setup.cores)
        yield Task(log, "commands", partial(_commands, path, setup))
        yield Task(log, "Python", partial(_python, path, setup))
        yield Task(log, "run", partial(_run, path, setup), CORES)


def _unfold(sequences: Path, log: Path) -> None:
    """The paper's authors exported a row for each case, with its activities as `#.A..B.#`."""
    import polars as pl

    activities = pl.col("EventTypeString").str.strip_chars("#.").str.split("..")
    cases = pl.read_csv(sequences, separator=";").select(case="Name", activity=activities)
    cases.explode("activity").write_csv(log)


def _commands(path: Path, setup: Setup) -> list[Row]:
    flags = ["--device", setup.device, *(["--epochs", "1"] if setup.tiny else [])]
    return [
        {"work": "casecast inspect"} | command("inspect", path),
        {"work": "casecast fit"} | command("fit", path, "-o", "model", *flags),
        {"work": "casecast predict"} | command("predict", "model", path, "-o", "forecast.csv"),
    ]


def _python(path: Path, setup: Setup) -> list[Row]:
    import casecast

    seconds = {}
    events, seconds["read_log()"] = timed(casecast.read_log, path)
    settings = {"training": setup.training, "device": setup.device}
    model, seconds["fit()"] = timed(casecast.fit, events, **settings)
    _, seconds["save()"] = timed(model.save, "model")
    model, seconds["load()"] = timed(casecast.load, "model")
    _, seconds["predict()"] = timed(model.predict, events)
    return [{"work": call, "tool": "casecast", "seconds": took} for call, took in seconds.items()]


def _run(path: Path, setup: Setup) -> list[Row]:
    study = {"logs": [{"name": "log", "path": str(path)}], "training": setup.training}
    if setup.tiny:
        study |= {"features": ["Full"], "folds": 1}
    whole = {"work": "casecast run"} | run_study(study, setup)
    return [whole, *(job for job in jobs() if job["work"] == "write_report")]
