"""What every rule runs: launch.py STEP LOG THREADS SETTINGS < FILES, the last two as JSON.

This is a script, because a conda environment holds casecast's dependencies but not casecast.
"""

import importlib.util
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path


def main(step: str, log: str, threads: str, settings: str) -> int:
    from casecast.pipeline.jobs import fork_server
    from casecast.pipeline.jobs.job import Job, configure_libraries

    terminal = os.dup(2)
    job = Job(step, log, json.loads(settings), json.load(sys.stdin))
    if fork_server.ADDRESS in os.environ and threads == "1":
        failure = fork_server.submit(job)
    else:
        configure_libraries(threads)
        failure = job.run()
    if failure is None:
        return 0
    # `casecast run` ends by quoting the log; Snakemake alone would give only its path.
    if not (job.record(failure) and "CASECAST_RUN" in os.environ):
        os.write(terminal, failure.encode())
    return 1


def import_casecast() -> None:
    """Import this copy alone: the folder above it may be another environment's site-packages."""
    init = Path(__file__).parents[2] / "__init__.py"
    spec = importlib.util.spec_from_file_location("casecast", init)
    assert spec
    assert spec.loader
    sys.modules["casecast"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["casecast"])


def end_with_parent(parent: int) -> None:
    """A job that outlived a killed run could overwrite the results of the next."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, args=[os.getppid()], daemon=True).start()
    import_casecast()
    # Every output is closed by now, and taking JAX apart object by object would only cost time.
    os._exit(main(*sys.argv[1:]))
