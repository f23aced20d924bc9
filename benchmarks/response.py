"""How long a user waits for help, and for one case's forecast."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.harness import Row, Setup, Task, command, in_fresh_process, timed
from benchmarks.logs import Entry, paper_logs

CASES = 100


def tasks(setup: Setup) -> Iterator[Task]:
    yield Task("", "help", _help)
    for log, entry in paper_logs(setup).items():
        folder = setup.scratch / "models" / log
        in_fresh_process(partial(_write_model, entry, folder, setup), setup.cores)
        yield Task(log, "cold", partial(_cold, folder))
        yield Task(log, "warm", partial(_warm, folder))


def _write_model(entry: Entry, folder: Path, setup: Setup) -> None:
    """The default model. It is trained to the end, since a poor one has long continuations."""
    import casecast
    from casecast.logs.schema import CASE

    reading = {key: entry[key] for key in ("activity",) if key in entry}
    model = casecast.fit(entry["path"], **reading, training=setup.training, device=setup.device)
    model.save(folder / "model")
    events = casecast.read_log(entry["path"], **reading)
    cases = events.partition_by(CASE)
    halves = [case.head(-(-case.height // 2)) for case in cases[:: len(cases) // CASES]]
    for number, case in enumerate(halves[:CASES]):
        case.write_parquet(folder / f"{number}.parquet")


def _help() -> list[Row]:
    return [{"work": "--help"} | command("--help")]


def _cold(folder: Path) -> list[Row]:
    words = ["predict", folder / "model", folder / "0.parquet", "-o", "forecast.csv"]
    return [{"work": "predict one case, cold"} | command(*words)]


def _warm(folder: Path) -> list[Row]:
    import polars as pl

    import casecast

    model = casecast.load(folder / "model")
    cases = [pl.read_parquet(folder / f"{number}.parquet") for number in range(CASES)]
    model.predict(cases[0])
    return [
        {
            "work": f"predict {size}, warm",
            "tool": "casecast",
            "seconds": median(timed(model.predict, log)[1] for log in logs),
        }
        for size, logs in {"one case": cases, f"{CASES} cases": [pl.concat(cases)]}.items()
    ]
