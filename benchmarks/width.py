"""Every command and Python call, with default settings, on logs other than the paper's."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, Setup, Task, command, jobs, timed
from benchmarks.logs import DEMO
from benchmarks.overhead import CORES, run_study

LOGS = {
    "Production": "Production.csv.gz",
    "Sepsis": "Sepsis.xes.gz",
    "Helpdesk": "Helpdesk.csv.gz",
    "RoadTraffic": "Road_Traffic_Fines.xes.gz",
}


def tasks(setup: Setup) -> Iterator[Task]:
    paths = {log: setup.folder / file for log, file in setup.chosen(LOGS).items()}
    for log, path in ({"demo": DEMO} if setup.tiny else paths).items():
        yield Task(log, "commands", partial(_commands, path, setup))
        yield Task(log, "Python", partial(_python, path, setup))
        yield Task(log, "run", partial(_run, path, setup), CORES)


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
