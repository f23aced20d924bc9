"""The fingerprint of a step's code, so that an edit reruns just the steps that it affects."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[2]


@cache
def code_hash(step: str) -> str:
    """Hash a step's module, all of casecast that it imports, and the data files beside those."""
    modules: set[Path] = set()
    pending = {PACKAGE.joinpath("pipeline", "steps", *step.split(".")).with_suffix(".py")}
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
    """The files of casecast that a module imports."""
    names = (name.split(".") for name in _imported_names(ast.parse(module.read_bytes())))
    files = set()
    for top, *parts in names:
        if top == "casecast":
            path = PACKAGE.joinpath(*parts)
            files |= {path.with_suffix(".py"), path / "__init__.py"}
    # A folder's own listing tells `Model` from `model` where the file system would not.
    return {file for file in files if file.is_file() and file in file.parent.iterdir()}


def _imported_names(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(str(module), names):
            yield from (module, *(f"{module}.{alias.name}" for alias in names))
        case ast.expr():
            pass  # Most of a tree is expressions, and none holds an import.
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imported_names(child)
