"""The fingerprint of a step's code, so that an edit reruns just the steps that it affects."""

import ast
import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def code_hash(step: str) -> str:
    """Hash a step's module, all of casecast that it imports, and the data files beside those."""
    modules: set[Path] = set()
    pending = {PACKAGE / "steps" / f"{step}.py"}
    while pending:
        modules |= pending
        pending = {found for module in pending for found in _imports(module)} - modules
    data = {
        file
        for folder in {module.parent for module in modules} - {PACKAGE}
        for file in folder.rglob("[!.]*")
        if file.is_file() and file.suffix != ".py" and "__pycache__" not in file.parts
    }
    digest = hashlib.sha256()
    for file in sorted(modules | data):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _imports(module: Path) -> set[Path]:
    names = []
    for node in ast.walk(ast.parse(module.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    paths = [
        PACKAGE.joinpath(*name.split(".")[1:]) for name in names if name.startswith("casecast.")
    ]
    files = [file for path in paths for file in (path.with_suffix(".py"), path / "__init__.py")]
    # A folder's own listing tells `Model` from `model` where the file system would not.
    return {file for file in files if file.is_file() and file in file.parent.iterdir()}
