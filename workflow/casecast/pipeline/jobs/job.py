"""One job: a step with its files and settings, and a log of what it said."""

import gc
import importlib
import os
import resource
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casecast.compilations import keep_compilations
from casecast.errors import CasecastError


@dataclass(frozen=True)
class Job:
    step: str
    log: str
    settings: dict[str, Any]
    files: dict[str, str | list[str]]

    def run(self) -> str | None:
        """Run in this process, whose output goes to the log from now on. Return any failure."""
        files = {
            name: Path(value) if isinstance(value, str) else [Path(item) for item in value]
            for name, value in self.files.items()
        }
        try:
            log = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
            os.dup2(log, 1)
            os.dup2(log, 2)
            with quick_imports():
                module = importlib.import_module(f"casecast.pipeline.steps.{self.step}")
            start = time.perf_counter()
            module.run(**files, **self.settings)
            seconds = time.perf_counter() - start
            print(f"Worked for {seconds:.3f} s with at most {_peak_mb():.0f} MB", flush=True)
        except (CasecastError, OSError) as error:
            return f"Error: {error}\n"
        except Exception:
            return f"Error: casecast did not expect this.\n{traceback.format_exc()}"
        return None

    def record(self, failure: str) -> bool:
        """Add a failure to the log, which on a full disk is not possible."""
        with suppress(OSError):
            with Path(self.log).open("a", encoding="utf-8") as log:
                log.write(failure)
            return True
        return False


@contextmanager
def quick_imports() -> Iterator[None]:
    """Imports make many objects and no garbage, so searching them is wasted time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def configure_libraries(threads: str) -> None:
    """Set what the libraries read from the environment as they are imported."""
    for pool in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "POLARS_MAX", "RAYON_NUM"):
        os.environ[f"{pool}_THREADS"] = threads
    os.environ["PJRT_NPROC"] = threads
    keep_compilations(Path(".snakemake", "jax"))
    # Otherwise the first fit takes three quarters of the GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _peak_mb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
