"""Where a log comes from, and what tells one version of it from the next."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from casecast.errors import CasecastError

_PACKED = {".gz", ".parquet", ".xlsx", ".zip"}
_PACKING_RATIO = 10
_ASSUMED_MEGABYTES = 50.0


@dataclass(frozen=True)
class Source:
    paths: list[Path]
    """The user's files, or the place of the download."""
    url: str | None = None
    md5: str | None = None

    @cached_property
    def checksum(self) -> str:
        if self.md5:
            return f"md5:{self.md5}"
        return " ".join(f"sha256:{_sha256(path)}" for path in self.paths)

    @property
    def megabytes(self) -> float:
        """About the log's compressed size, by which jobs ask for memory and time."""
        if not self.paths[0].exists():
            return _ASSUMED_MEGABYTES
        return sum(
            path.stat().st_size / 1e6 / (1 if path.suffix.lower() in _PACKED else _PACKING_RATIO)
            for path in self.paths
        )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate(log: dict[str, Any], log_folder: str, results: str) -> Source:
    """Prefer the local files to the download."""
    given = log["path"] if isinstance(log.get("path"), list) else [log.get("path", "")]
    local = [Path(log_folder).expanduser() / Path(path).expanduser() for path in given]
    lacking = [path for path in local if not (path.is_file() and os.access(path, os.R_OK))]
    if not lacking:
        return Source(local)
    if "url" not in log or given[1:]:
        raise CasecastError(
            f"Log {log['name']!r}: {lacking[0].absolute()} is not a file that can be read. "
            "Check its `path`, which starts in `log_folder`."
        )
    name = Path(given[0] or urlsplit(log["url"]).path).name
    return Source([Path(results, log["name"], "download", name)], log["url"], log["md5"])
