"""Running one measurement: in a fresh process, on fixed cores, with nothing cached."""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = dict[str, Any]
"""`work` and `tool`, then figures."""

_THREADS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"]
_WORKED = re.compile(r"Worked for ([\d.]+) s with at most (\d+) MB")


@dataclass(frozen=True)
class Setup:
    folder: Path
    """Where the real logs are."""
    only: list[str] | None
    scratch: Path
    """For inputs that are prepared once."""
    cores: list[int]
    device: str
    tiny: bool

    def chosen[T](self, logs: dict[str, T]) -> dict[str, T]:
        return {name: log for name, log in logs.items() if not self.only or name in self.only}

    @property
    def training(self) -> dict[str, int]:
        return {"epochs": 1, "validations": 2, "hidden": 16} if self.tiny else {}


@dataclass(frozen=True)
class Task:
    log: str
    name: str
    measure: Callable[[], list[Row]]
    cores: int = 1


def in_fresh_process[T](function: Callable[[], T], cores: list[int]) -> T:
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, _settle_in, (folder, cores)) as pool,
    ):
        return pool.submit(function).result()


def _settle_in(folder: str, cores: list[int]) -> None:
    os.sched_setaffinity(0, cores)
    os.chdir(folder)
    os.dup2(2, 1)  # Libraries print banners, and standard output is for the tables.
    # Matplotlib lists the fonts once for a machine, so that cache stays.
    os.environ.setdefault("MPLCONFIGDIR", str(Path.home() / ".cache" / "matplotlib"))
    os.environ.update(dict.fromkeys(_THREADS, "1"), XDG_CACHE_HOME=f"{folder}/cache")
    for name in ("JAX_COMPILATION_CACHE_DIR", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)


def timed[T](function: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def command(*words: str | Path) -> Row:
    """Run `casecast`, and give its time and the peak memory of its largest process."""
    program = Path(sys.executable).with_name("casecast")
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen([program, *words], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"casecast {words[0]} failed:\n{output.read()[-3000:]}")
    return {"tool": "casecast", "seconds": seconds, "peak MB": usage.ru_maxrss / 1024}


def jobs(results: Path = Path("results")) -> list[Row]:
    """What each job of a finished run logged about itself, in the order in which they ended."""
    logs = sorted(results.glob("**/jobs/*.log"), key=lambda path: path.stat().st_mtime)
    found = ((path.stem, _WORKED.search(path.read_text())) for path in logs)
    return [
        {"work": name, "tool": "casecast", "seconds": float(line[1]), "peak MB": float(line[2])}
        for name, line in found
        if line
    ]
