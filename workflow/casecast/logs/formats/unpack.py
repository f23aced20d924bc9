"""Opening a file that may be gzipped, within the limits on its unpacked size."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from casecast.errors import CasecastError
from casecast.logs import limits

_GZIP = b"\x1f\x8b"


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file by its content: browsers unpack downloads and leave their names as they were."""
    with path.open("rb") as file:
        if file.peek(2).startswith(_GZIP):
            yield io.BufferedReader(_Gunzip(file), 2**16)
        else:
            yield file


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


class _Gunzip(io.RawIOBase):
    def __init__(self, packed: io.BufferedReader) -> None:
        self._packed = packed
        self._stream = gzip.GzipFile(fileobj=packed)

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
        except (gzip.BadGzipFile, zlib.error) as error:
            raise CasecastError(
                f"The gzip file is damaged ({error}). Download or export it again."
            ) from None
        check_size(self._stream.tell(), self._packed.tell(), limits.UNPACKED_BYTES)
        return count
