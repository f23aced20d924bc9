"""Each stage's time and peak memory on simulated logs that are large in one way or another."""

import gzip
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.harness import Row, Setup, Task, in_fresh_process, jobs
from benchmarks.overhead import CORES, run_study

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Shape:
    events: int = 250_000
    activities: int = 30
    values: int = 500
    longest: int = 40


SHAPES = {
    "250k": Shape(),
    "2.5M": Shape(events=2_500_000),
    "values": Shape(values=50_000),
    "activities": Shape(activities=600),
    "long": Shape(longest=10_000),
}
STUDY = {"features": ["Both20", "Guided20", "Full"], "folds": 1}
TRAINING = {"epochs": 1, "validations": 2}
"""Fixed, so that training does the same work for each event at every size."""

_EVENT = (
    '{}<event><string key="concept:name" value="step {}"/><date key="time:timestamp" value="{}"/>'
    '<string key="org:resource" value="person {}"/><string key="org:group" value="team {}"/>'
    '<string key="channel" value="channel {}"/><float key="amount" value="{}"/></event>{}\n'
)


def tasks(setup: Setup) -> Iterator[Task]:
    shapes = {"tiny": replace(Shape(), events=3000)} if setup.tiny else setup.chosen(SHAPES)
    for name, shape in shapes.items():
        path = setup.scratch / f"{name}.xes.gz"
        in_fresh_process(partial(_write, shape, path), setup.cores)
        yield Task(name, "run", partial(_run, path, setup), CORES)


def _run(path: Path, setup: Setup) -> list[Row]:
    logs = [{"name": "simulated", "path": str(path)}]
    whole = run_study(STUDY | {"logs": logs, "training": TRAINING}, setup)
    return [*jobs(), {"work": "whole run"} | whole]


def simulate(shape: Shape) -> "pl.DataFrame":
    """Cases of 5 to 40 events, but for the first. Who does a step sways which comes next."""
    import numpy as np
    import polars as pl

    random, count = np.random.default_rng(0), shape.events
    lengths = np.append(shape.longest, random.integers(5, 41, count // 5))
    case = np.repeat(np.arange(len(lengths)), lengths)[:count]
    last = np.diff(case, append=-1) != 0
    # A few people do half of the work, so that the attribute passes the 4% rule.
    person = np.where(random.random(count) < 0.5, random.integers(5, size=count), -1)
    person[person < 0] = random.permutation(np.sum(person < 0)) % shape.values
    stride = 1 + np.where(random.random(count) < 0.8, person, random.integers(3, size=count)) % 3
    waits = np.cumsum(random.exponential(3600, count))
    seconds = 3e7 * case / case[-1] + waits - waits[np.searchsorted(case, case)]
    return pl.DataFrame(
        {
            "case": case,
            "activity": np.where(
                last, 0, 1 + (np.cumsum(stride) - stride) % (shape.activities - 1)
            ),
            "time": np.datetime64("2024-01-01", "ms") + (1000 * seconds).astype("timedelta64[ms]"),
            "person": person,
            "team": person % 20,
            "channel": random.integers(4, size=count),
            "amount": random.lognormal(6, 1, count).round(2),
        }
    )


def _write(shape: Shape, path: Path) -> None:
    """Write XES as text, since pm4py takes minutes and gigabytes at this size."""
    import polars as pl

    case = pl.col("case")
    opening = pl.format('<trace><string key="concept:name" value="{}"/>', case)
    parts = simulate(shape).select(
        pl.when(case.is_first_distinct()).then(opening).otherwise(pl.lit("")).alias("opening"),
        "activity",
        pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%S+00:00"),
        pl.col("person", "team", "channel", "amount"),
        pl.when(case.is_last_distinct()).then(pl.lit("</trace>")).otherwise(pl.lit("")),
    )
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n<log xes.version="1.0">\n')
        for block in parts.iter_slices():
            file.write(block.select(pl.format(_EVENT, *block.columns).str.join()).item())
        file.write("</log>\n")
