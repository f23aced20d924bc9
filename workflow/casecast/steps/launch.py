"""Run one step as a workflow job: launch.py STEP LOG THREADS SETTINGS < FILES.

The last two are JSON. This is a script, because a conda environment holds casecast's
dependencies but not casecast.
"""

import gc
import importlib
import importlib.util
import json
import os
import resource
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any


def main(step: str, log: str, threads: str, settings: str) -> int:
    terminal = os.dup(2)
    log_file = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    os.dup2(log_file, 1)
    os.dup2(log_file, 2)
    threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()
    _configure_libraries(threads)
    _import_casecast()
    from casecast.errors import CasecastError

    files = {name: _paths(value) for name, value in json.load(sys.stdin).items()}
    try:
        # Imports make many objects and no garbage; searching them takes a fifth of their time.
        gc.disable()
        module = importlib.import_module(f"casecast.steps.{step}")
        gc.freeze()
        gc.enable()
        start = time.perf_counter()
        module.run(**files, **json.loads(settings))
    except (CasecastError, OSError) as error:
        cause = f"Error: {error}"
    except Exception:
        cause = f"Error: a fault in casecast.\n{traceback.format_exc()}"
    else:
        print(f"Worked for {time.perf_counter() - start:.3f} s with at most {_peak_mb():.0f} MB")
        return 0
    try:
        os.write(log_file, f"{cause}\n".encode())
        shown = "CASECAST_RUN" in os.environ  # `casecast run` ends by quoting the log.
    except OSError:
        shown = False
    if not shown:
        os.write(terminal, f"{cause}\n".encode())
    return 1


def _paths(value: Any) -> Path | list[Path]:
    return Path(value) if isinstance(value, str) else [Path(item) for item in value]


def _peak_mb() -> float:
    """Snakemake's benchmark only samples memory, and misses the peak of a short job."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def _end_with_parent(parent: int) -> None:
    """A job that outlived a killed run could overwrite the results of the next."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _configure_libraries(threads: str) -> None:
    # Snakemake has already limited BLAS and OpenMP to the job's threads.
    os.environ.update(POLARS_MAX_THREADS=threads, RAYON_NUM_THREADS=threads, PJRT_NPROC=threads)
    defaults = {
        "JAX_COMPILATION_CACHE_DIR": str(Path(".snakemake", "jax").absolute()),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        # Otherwise the first fit takes three quarters of the GPU's memory.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def _import_casecast() -> None:
    """Import this copy alone: the folder above it may be another environment's site-packages."""
    spec = importlib.util.spec_from_file_location(
        "casecast", Path(__file__).parents[1] / "__init__.py"
    )
    assert spec
    assert spec.loader
    sys.modules["casecast"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["casecast"])


if __name__ == "__main__":
    status = main(*sys.argv[1:])
    sys.stdout.flush()
    sys.stderr.flush()
    # Every output is closed, and taking JAX apart object by object would only cost time.
    os._exit(status)
