"""Fetching a log whose checksum is known."""

import hashlib
from pathlib import Path

import pooch

from casecast.errors import CasecastError
from casecast.files import atomic

_TIMEOUT_SECONDS = 60


def download(url: str, md5: str, path: Path) -> None:
    """Save `url` as `path`, only if it has the checksum."""
    if not url.lower().startswith(("https://", "http://")):
        raise CasecastError(f"The `url` {url!r} must start with https:// or http://.")
    with atomic(path) as scratch:
        try:
            pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)(url, scratch, None)
        except OSError as error:
            raise CasecastError(
                f"Cannot download {url}: {error}. Check the `url`, or fetch the file yourself "
                "and give it as `path`."
            ) from None
        with scratch.open("rb") as file:
            found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False))
        if found.hexdigest() != md5.lower():
            raise CasecastError(
                f"The download from {url} has the md5 sum {found.hexdigest()}, not {md5}, and was "
                "not kept. The server may have sent an error page, or the file has changed."
            )
