"""Opening a file that may be gzipped or zipped, within the limits on its unpacked size."""

import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from casecast.errors import CasecastError
from casecast.logs import limits
from casecast.messages import quoted

ZIP = b"PK\x03\x04"
DAMAGED_ARCHIVE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)
_EMPTY_ZIP = b"PK\x05\x06"
_GZIP = b"\x1f\x8b"
_OF_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "META-INF/manifest.xml"}
_BESIDE_THE_LOG = re.compile(r"(?i)\.|readme|licen[cs]e")
"""macOS adds a hidden file for each real one."""
_LOG_SUFFIXES = {".csv", ".tsv", ".txt", ".xes", ".gz", ".json", ".jsonl", ".parquet", ".xlsx"}


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file by its content: browsers unpack downloads and leave their names as they were."""
    with path.open("rb") as file:
        stream = file
        if (
            file.peek(4).startswith((ZIP, _EMPTY_ZIP))
            and file.seekable()
            and (member := _zipped_log(file))
        ):
            stream = io.BufferedReader(_Unpacking(member, file), 2**16)
        if stream.peek(2).startswith(_GZIP):
            stream = io.BufferedReader(_Unpacking(gzip.GzipFile(fileobj=stream), file), 2**16)
        yield stream


def check_size(size: int, packed: int, limit: int) -> None:
    if size > limit:
        raise CasecastError(
            f"It unpacks to more than {limit // 2**30} GiB, which is the limit. "
            "Export fewer cases or columns, or save it as Parquet."
        )
    if size > max(limits.ALWAYS_UNPACKED, limits.PACKING_RATIO * packed):
        raise CasecastError(
            f"It unpacks to more than {limits.PACKING_RATIO} times its size, which is the limit. "
            "If it is an event log, unpack it first."
        )


def _zipped_log(file: io.BufferedReader) -> IO[bytes] | None:
    """The one log in a zip archive, or None if the archive is itself a workbook."""
    try:
        archive = zipfile.ZipFile(file)
        if _OF_A_WORKBOOK & set(archive.namelist()):
            file.seek(0)
            return None
        paths = {n: PurePosixPath(n) for n in archive.namelist() if not n.endswith("/")}
        files = [name for name, path in paths.items() if not _BESIDE_THE_LOG.match(path.name)]
        logs = [name for name in files if paths[name].suffix.lower() in _LOG_SUFFIXES] or files
        if len(logs) == 1:
            return archive.open(logs[0])
    except DAMAGED_ARCHIVE:
        raise CasecastError(
            "This zip archive or Excel workbook is damaged, ends early or needs a password. "
            "Download it again, or unpack the log from it."
        ) from None
    raise CasecastError(
        f"This zip archive holds {quoted(logs, 5) or 'no file'}, and not one log. "
        "Unpack it, and give the file or the files that hold the events."
    )


class _Unpacking(io.RawIOBase):
    def __init__(self, stream: Any, packed: io.BufferedReader) -> None:
        self._stream, self._packed = stream, packed

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._stream.readinto(buffer)
        except EOFError:
            raise CasecastError(
                f"The file ends early, after {self._packed.tell():,} packed bytes. "
                "Download or export it again."
            ) from None
        except CasecastError:
            raise
        except DAMAGED_ARCHIVE as error:
            raise CasecastError(
                f"The packed file is damaged ({error}). Download or export it again."
            ) from None
        check_size(self._stream.tell(), self._packed.tell(), limits.UNPACKED_BYTES)
        return count
