"""A model's folder.

`model.json` names the other files, whose names hold their checksums. It is replaced last, in one
step, so the folder holds a whole model at every moment and files of the user's are left alone.
"""

import hashlib
import os
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from casecast.errors import CasecastError
from casecast.features.clusters import Clusters
from casecast.features.encoding import Encoder
from casecast.files import read_json, write_json
from casecast.forecast.forecaster import Forecaster
from casecast.forecast.manifest import Manifest
from casecast.forecast.questions import Questions
from casecast.learners.networks import load_network, save_network
from casecast.snapshots.survival import Ranges

FORMAT = 1
INDEX = "model.json"
_PARTS = _ENCODER, _NETWORK, _CLUSTERS = (
    "encoder.json",
    "network.safetensors",
    "clusters.safetensors",
)


def check_target(folder: Path) -> None:
    """Refuse a place where saving would replace anything but a model."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise CasecastError(f"Cannot save a model as {folder}: a file is in the way of its folder.")
    if not os.access(next(p for p in (folder, *folder.absolute().parents) if p.exists()), os.W_OK):
        raise CasecastError(f"Cannot save a model as {folder}: you may not write there.")
    index, has_parts = folder / INDEX, any(any(folder.glob(f"*-{part}")) for part in _PARTS)
    if index.exists() and not has_parts and b'"casecast"' not in index.read_bytes():
        raise CasecastError(f"{folder / INDEX} is not a casecast model's. Choose another folder.")


def save(forecaster: Forecaster, manifest: Manifest, folder: Path) -> None:
    check_target(folder)
    folder.mkdir(parents=True, exist_ok=True)
    writers: dict[str, Callable[[Path], None]] = {
        _ENCODER: forecaster.encoder.save,
        _NETWORK: partial(save_network, forecaster.trained),
    }
    if forecaster.clusters:
        writers[_CLUSTERS] = forecaster.clusters.save
    files = {}
    with TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        for part, write in writers.items():
            write(path := Path(scratch, part))
            files[part] = path.replace(folder / _name(path, part)).name
    index = {"format": FORMAT, "files": files, **manifest.model_dump(mode="json")}
    heads = {"questions": asdict(forecaster.questions), "longest": forecaster.longest}
    write_json(folder / INDEX, index | heads)
    for part in _PARTS:
        for path in folder.glob(f"*-{part}"):
            if path.name not in files.values() and path.name == _name(path, part):
                path.unlink()


def load(folder: Path) -> tuple[Forecaster, Manifest]:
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


def _load(folder: Path) -> tuple[Forecaster, Manifest]:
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
    asked = index.pop("questions")
    forecaster = Forecaster(
        Encoder.load(paths[_ENCODER]),
        Clusters.load(paths[_CLUSTERS]) if _CLUSTERS in paths else None,
        load_network(paths[_NETWORK]),
        Questions(Ranges(**asked["gap"]), Ranges(**asked["remaining"]), asked["outcomes"]),
        int(index.pop("longest")),
    )
    if len(forecaster.questions) != forecaster.trained.network.questions:
        raise _damaged(folder, f"{INDEX} does not fit the network")
    return forecaster, Manifest(**index)


def _name(path: Path, part: str) -> str:
    content = path.read_bytes()
    if part.endswith(".json"):
        # Git on Windows changes the line ends of a text file.
        content = content.replace(b"\r\n", b"\n")
    return f"{hashlib.sha256(content).hexdigest()[:16]}-{part}"


def _damaged(folder: Path, cause: str) -> CasecastError:
    return CasecastError(f"The model {folder} is damaged: {cause}. Copy it again, or fit anew.")
