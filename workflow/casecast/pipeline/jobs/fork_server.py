"""Jobs forked from a process that has imported the libraries already.

Importing JAX takes as long as a small fit. With this, `casecast run` pays for it once. Each job is
still a process of its own, and ends when the launcher that asked for it does.
"""

import importlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from casecast.pipeline.jobs.job import Job, configure_libraries, quick_imports

ADDRESS = "CASECAST_FORK_SERVER"
# Importing these starts no thread and opens no device, so it is safe to fork. Not so with polars.
_PRELOADED = ("casecast.settings", "casecast.files", "casecast.network.training", "scipy.stats")


@contextmanager
def fork_server() -> Iterator[None]:
    """Serve the jobs that this process launches meanwhile, on a socket in a private folder."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        os.environ[ADDRESS] = str(Path(folder, "jobs"))
        listener.bind(os.environ[ADDRESS])
        listener.listen(socket.SOMAXCONN)
        command = [sys.executable, "-P", "-m", __name__, str(listener.fileno())]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]
        ) as server:
            listener.close()
            try:
                yield
            finally:
                del os.environ[ADDRESS]
                server.kill()


def submit(job: Job) -> str | None:
    """As `job.run`, in a fork."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ[ADDRESS])
        connection.sendall(json.dumps(vars(job)).encode() + b"\n")
        answer = connection.makefile().readline()
    return json.loads(answer) if answer else f"Error: {job.step} was killed. Did memory run out?\n"


def preload() -> None:
    configure_libraries("1")
    with quick_imports():
        for name in _PRELOADED:
            importlib.import_module(name)


def _serve(listener: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    preload()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel clears away finished jobs.
    # Standard input closes when the run ends, however it ends.
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                listener.close()
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    _answer(connection)
                finally:
                    os._exit(0)


def _answer(connection: socket.socket) -> None:
    def end_with_launcher() -> None:
        connection.recv(1)
        os._exit(1)

    job = Job(**json.loads(connection.makefile().readline()))
    threading.Thread(target=end_with_launcher, daemon=True).start()
    connection.sendall(json.dumps(job.run()).encode() + b"\n")


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
