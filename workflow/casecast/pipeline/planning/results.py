"""Making the results folder safe to write to."""

import fcntl
import hashlib
import os
import shutil
from functools import cache
from pathlib import Path

from casecast.errors import CasecastError

STUDY_FILES = (
    *("runs.csv", "runs.parquet", "summary.csv", "summary.tex", "significance.csv"),
    *("provenance.json", "report.html", "figures", "jobs"),
)
"""What stands beside the logs' folders."""
_LOG_FILES = ("*/model", "*/predictions.csv", "*/attributes.csv", "*/events.parquet")


def results_pattern(folder: str) -> str:
    """The folder as rules can name it.

    Snakemake takes braces for wildcards and has no escape for them, so such a folder is reached
    through a link.
    """
    path = Path(folder).expanduser()
    if not {"{", "}"} & set(folder):
        return str(path)
    link = Path(".snakemake", f"results-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}")
    path.mkdir(parents=True, exist_ok=True)
    link.parent.mkdir(exist_ok=True)
    if not link.is_symlink():
        link.symlink_to(path if path.is_absolute() else ".." / path)
    return str(link)


@cache
def claim(folder: str) -> None:
    """Keep other runs out until this process ends, and clear what a killed run left behind.

    Unlike Snakemake's lock files, the kernel's lock cannot outlive its owner.
    """
    path = Path(folder)
    _refuse_others_files(path)
    path.mkdir(parents=True, exist_ok=True)
    lock = os.open(path / ".lock", os.O_CREAT | os.O_RDWR, 0o666)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CasecastError(
            f"Another run is writing to {path.resolve()}. Wait for it, or set another `results`."
        ) from None
    for scratch in list(path.rglob(".partial-*")):
        if scratch.is_dir():
            shutil.rmtree(scratch)
        else:
            scratch.unlink(missing_ok=True)


def _refuse_others_files(results: Path) -> None:
    """`results` is a common name, and Snakemake deletes what stands where an output will."""
    if (results / ".lock").exists() or any(results.glob("*/jobs/read_log.log")):
        return
    found = (path for pattern in STUDY_FILES + _LOG_FILES for path in results.glob(pattern))
    if other := next(found, None):
        raise CasecastError(
            f"{other} is not from a run of casecast, and a run could replace it. "
            "Name another folder: --config results=FOLDER."
        )
