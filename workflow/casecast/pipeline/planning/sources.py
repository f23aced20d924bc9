"""Where a log comes from, and what tells one version of it from the next."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from casecast.errors import CasecastError

_PACKED = {".gz", ".parquet", ".xlsx"}
_PACKING_RATIO = 10
_ASSUMED_MEGABYTES = 50.0


@dataclass(frozen=True)
class Source:
    path: Path
    """The user's file, or the place of the download."""
    url: str | None = None
    md5: str | None = None

    @cached_property
    def checksum(self) -> str:
        if self.md5:
            return f"md5:{self.md5}"
        with self.path.open("rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"

    @property
    def megabytes(self) -> float:
        """About the log's compressed size, by which jobs ask for memory and time."""
        if not self.path.exists():
            return _ASSUMED_MEGABYTES
        size = self.path.stat().st_size / 1e6
        return size if self.path.suffix.lower() in _PACKED else size / _PACKING_RATIO


def locate(log: dict[str, Any], log_folder: str, results: str) -> Source:
    """Prefer the local file to the download."""
    local = Path(log_folder).expanduser() / Path(log.get("path", "")).expanduser()
    if local.is_file() and os.access(local, os.R_OK):
        return Source(local)
    if "url" not in log:
        raise CasecastError(
            f"Log {log['name']!r}: {local.absolute()} is not a file that can be read. "
            "Check its `path`, which starts in `log_folder`."
        )
    name = Path(log.get("path") or urlsplit(log["url"]).path).name
    return Source(Path(results, log["name"], "download", name), log["url"], log["md5"])
