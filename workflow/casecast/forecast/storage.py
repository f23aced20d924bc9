"""A model's folder.

`model.json` names the other files, whose names hold their checksums. It is replaced last, in one
step, so the folder holds a whole model at every moment and files of the user's are left alone.
"""

import hashlib
import re
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import TypeAdapter

from casecast.errors import CasecastError
from casecast.files import check_folder, read_json, write_json
from casecast.forecast.manifest import Manifest
from casecast.forecast.migration import from_format_1
from casecast.learners import find_learner
from casecast.learners.base import Predictor
from casecast.snapshots.targets import Targets

FORMAT = 2
INDEX = "model.json"
_TARGETS = TypeAdapter(Targets)


def check_target(folder: Path) -> None:
    """Refuse a place where saving would replace anything but a model."""
    check_folder(folder)
    index = folder / INDEX
    if index.exists() and not _parts(folder) and b'"casecast"' not in index.read_bytes():
        raise CasecastError(f"{folder / INDEX} is not a casecast model's. Choose another folder.")


def save(predictor: Predictor, manifest: Manifest, folder: Path) -> None:
    check_target(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        predictor.save(Path(scratch))
        written = sorted(Path(scratch).iterdir())
        files = {path.name: path.replace(folder / _name(path, path.name)).name for path in written}
    index = {"format": FORMAT, "files": files, **manifest.model_dump(mode="json")}
    write_json(folder / INDEX, index | {"targets": asdict(predictor.targets)})
    for path in _parts(folder):
        if path.name not in files.values():
            path.unlink()


def load(folder: Path) -> tuple[Predictor, Manifest]:
    if not (folder / INDEX).is_file():
        raise CasecastError(
            f"{folder} is not a model: it has no {INDEX}. `casecast fit` makes one."
        )
    try:
        return _load(folder)
    except CasecastError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise _damaged(folder, f"{INDEX} is not as it was saved") from error


def _load(folder: Path) -> tuple[Predictor, Manifest]:
    index = read_json(folder / INDEX)
    if (found := index.pop("format")) > FORMAT:
        raise CasecastError(
            f"The model {folder} is in format {found}, from a newer casecast. "
            f"This one reads up to format {FORMAT}: upgrade it."
        )
    paths = {part: folder / Path(name).name for part, name in index.pop("files").items()}
    for part, path in paths.items():
        if not path.is_file():
            raise _damaged(folder, f"{path.name} is missing")
        if path.name != _name(path, part):
            raise _damaged(folder, f"{path.name} does not match its checksum")
    with TemporaryDirectory() as scratch:
        if found == 1:
            from_format_1(index, paths, Path(scratch))
        targets = _TARGETS.validate_python(index.pop("targets"))
        return find_learner(index["learner"]).load(paths, targets), Manifest(**index)


def _parts(folder: Path) -> list[Path]:
    """The files that a model wrote: those whose names hold their own checksums."""
    named = ((path, re.fullmatch("[0-9a-f]{16}-(.+)", path.name)) for path in folder.iterdir())
    return [p for p, found in named if found and p.is_file() and p.name == _name(p, found[1])]


def _name(path: Path, part: str) -> str:
    content = path.read_bytes()
    if part.endswith(".json"):
        # Git on Windows changes the line ends of a text file.
        content = content.replace(b"\r\n", b"\n")
    return f"{hashlib.sha256(content).hexdigest()[:16]}-{part}"


def _damaged(folder: Path, cause: str) -> CasecastError:
    return CasecastError(f"The model {folder} is damaged: {cause}. Copy it again, or fit anew.")
