"""Writing files so that no reader ever finds half of one."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from casecast.errors import CasecastError

_DESCRIPTION = "description.json"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    # A detour such as nodir/.. would otherwise be created.
    path = path.parent.resolve() / path.name
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_folder(folder: Path) -> None:
    """Refuse a folder that cannot be written to, before any work is done for it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise CasecastError(f"Cannot write to {folder}: a file is in the way of that folder.")
    if not os.access(nearest, os.W_OK):
        raise CasecastError(f"Cannot write to {folder}: you may not write there.")


def refuse_to_replace(logs: Iterable[Path], output: Path, flag: str) -> None:
    """However the two are spelled: through a link, or a folder that does not exist yet."""
    target = output.resolve()
    if target.exists() and any(log.exists() and target.samefile(log) for log in logs):
        raise CasecastError(f"{flag} names the log itself. Give another file.")


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], description: Any = None) -> None:
    """Store named arrays as safetensors, with a JSON value that says what they mean."""
    # The description is an array too, because the format limits the size of its header.
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(contiguous | {_DESCRIPTION: text}))


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    arrays = safetensors.numpy.load_file(path)
    description = json.loads(arrays.pop(_DESCRIPTION).tobytes())
    return arrays, description
