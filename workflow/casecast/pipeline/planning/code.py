"""The fingerprint of a step's code, so that an edit reruns just the steps that it affects."""

import ast
import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[2]
_TEMPLATE_COMMENT = re.compile(rb"\s*(\{#.*?#\}|/\*.*?\*/)", re.DOTALL)


@cache
def code_hash(*modules: str) -> str:
    """Hash these modules, all of casecast that they import, and the data files beside those."""
    found: set[Path] = set()
    pending = _files(modules)
    while pending:
        found |= pending
        pending = {file for module in pending for file in _read(module)[1]} - found
    data = {
        file
        for folder in {module.parent for module in found} - {PACKAGE}
        for file in folder.rglob("[!.]*")
        if file.is_file() and file.suffix != ".py" and "__pycache__" not in file.parts
    }
    digest = hashlib.sha256()
    for file in sorted(found | data):
        is_code = file in found
        digest.update(_read(file)[0] if is_code else _TEMPLATE_COMMENT.sub(b"", file.read_bytes()))
    return digest.hexdigest()[:16]


@cache
def _read(module: Path) -> tuple[bytes, set[Path]]:
    """A module's code without comments, docstrings or layout, and the files that it imports."""
    tree, imported = ast.parse(module.read_bytes()), []
    statements: list[ast.AST] = [tree]
    for node in statements:
        match node:
            case ast.Import(names):
                imported += [alias.name for alias in names]
            case ast.ImportFrom(str(origin), names):
                imported += [origin, *(f"{origin}.{alias.name}" for alias in names)]
            case ast.Module(body) | ast.ClassDef(body=body) | ast.FunctionDef(body=body):
                body[:] = [statement for statement in body if not _is_docstring(statement)]
        # Most of a tree is expressions, and none holds an import or a docstring.
        statements += (
            part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr)
        )
    return ast.unparse(tree).encode(), _files(tuple(imported))


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _files(modules: tuple[str, ...]) -> set[Path]:
    """The files of those names that are modules of casecast."""
    names = (module.split(".") for module in modules)
    paths = (PACKAGE.joinpath(*parts) for top, *parts in names if top == "casecast")
    files = {file for path in paths for file in (path.with_suffix(".py"), path / "__init__.py")}
    # A folder's own listing tells `Model` from `model` where the file system would not.
    return {file for file in files if file.is_file() and file in file.parent.iterdir()}
