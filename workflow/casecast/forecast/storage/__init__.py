"""A model's folder.

`model.json` names the other files, whose names hold their checksums. It is replaced last, in one
step, so the folder holds a whole model at every moment and files of the user's are left alone.
Saves take turns, since each removes the files of the one before. A load needs no lock, and so no
right to write: it starts again if a save overtook it.
"""

import hashlib
import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import TypeAdapter

from casecast.errors import CasecastError
from casecast.files import check_folder, write_json
from casecast.forecast.manifest import Manifest
from casecast.forecast.storage.migration import from_format_1
from casecast.learners import find_learner
from casecast.learners.base import Predictor
from casecast.learners.boosting.cure_trees import CureModel
from casecast.snapshots.targets import Targets

FORMAT = 2
INDEX, LOCK = "model.json", ".lock"
_TARGETS = TypeAdapter(Targets)

Parts = tuple[Predictor, Manifest, CureModel | None]


def check_target(folder: Path) -> None:
    """Refuse a place where saving would replace anything but a model."""
    check_folder(folder := folder.resolve())
    index = folder / INDEX
    if index.exists() and b'"casecast"' not in index.read_bytes() and not _parts(folder):
        raise CasecastError(f"{index} is not a casecast model's. Choose another folder.")


def save(predictor: Predictor, manifest: Manifest, cure: CureModel | None, folder: Path) -> None:
    from filelock import FileLock

    check_target(folder := folder.resolve())
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK), TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        predictor.save(Path(scratch))
        if cure:
            cure.save(Path(scratch))
        files = {p.name: _name(p.read_bytes(), p.name) for p in sorted(Path(scratch).iterdir())}
        for part, name in files.items():
            Path(scratch, part).replace(folder / name)
        index = {"format": FORMAT, "files": files, **manifest.model_dump(mode="json")}
        index["targets"] = asdict(predictor.targets)
        write_json(folder / INDEX, index | {"checksum": _checksum(index)})
        for path in _parts(folder):
            if path.name not in files.values():
                path.unlink()


def load(folder: Path) -> Parts:
    if not (folder / INDEX).is_file():
        raise CasecastError(
            f"{folder} is not a model: it has no {INDEX}. `casecast fit` makes one."
        )
    while True:
        with (folder / INDEX).open("rb") as opened, TemporaryDirectory() as scratch:
            try:
                return _load(folder, json.load(opened), Path(scratch))
            except FileNotFoundError as error:
                if os.path.samestat(os.fstat(opened.fileno()), (folder / INDEX).stat()):
                    raise _damaged(folder, f"{Path(error.filename).name} is missing") from None
            except CasecastError:
                raise
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                raise _damaged(folder, f"{INDEX} is not as it was saved") from error


def _load(folder: Path, index: dict[str, Any], scratch: Path) -> Parts:
    if (found := index["format"]) > FORMAT:
        raise CasecastError(
            f"The model {folder} is in format {found}, from a newer casecast. "
            f"This one reads up to format {FORMAT}: upgrade it."
        )
    if found != 1 and index.pop("checksum") != _checksum(index):
        raise _damaged(folder, f"{INDEX} has been edited since it was saved")
    del index["format"]
    # The learner reads copies, which no save can take away.
    paths = {}
    for part, name in index.pop("files").items():
        content = (folder / Path(name).name).read_bytes()
        if name != _name(content, part):
            raise _damaged(folder, f"{Path(name).name} does not match its checksum")
        paths[part] = scratch / Path(name).name
        paths[part].write_bytes(content)
    if found == 1:
        from_format_1(index, paths, scratch)
    targets = _TARGETS.validate_python(index.pop("targets"))
    return (
        find_learner(index["learner"]).load(paths, targets),
        Manifest(**index),
        CureModel.load(paths),
    )


def _parts(folder: Path) -> list[Path]:
    """The files that a model wrote: those whose names hold their own checksums."""
    named = ((path, re.fullmatch("[0-9a-f]{16}-(.+)", path.name)) for path in folder.iterdir())
    return [
        path
        for path, found in named
        if found and path.is_file() and path.name == _name(path.read_bytes(), found[1])
    ]


def _name(content: bytes, part: str) -> str:
    if part.endswith(".json"):
        # Git on Windows changes the line ends of a text file.
        content = content.replace(b"\r\n", b"\n")
    return f"{hashlib.sha256(content).hexdigest()[:16]}-{part}"


def _checksum(index: dict[str, Any]) -> str:
    """Of the content, so that an editor that indents anew, or writes 1 for 1.0, does no harm."""
    content = json.loads(json.dumps(index), parse_int=float)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _damaged(folder: Path, cause: str) -> CasecastError:
    return CasecastError(f"The model {folder} is damaged: {cause}. Copy it again, or fit anew.")
