"""The study that a `casecast run` command line describes."""

import re
from pathlib import Path
from typing import Any

from snakemake.cli import parse_config
from snakemake.settings.types import ConfigSettings
from snakemake_interface_common.exceptions import WorkflowError

from casecast.errors import CasecastError
from casecast.pipeline.planning.code import PACKAGE
from casecast.pipeline.planning.config import check_settings
from casecast.pipeline.planning.results import STUDY_FILES

ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
"""The folder of the Snakefile."""


def bundled(word: str) -> str:
    """Let the presets and profiles be named as in a checkout, from any folder."""
    missing = word.startswith("workflow/") and not Path(word).exists()
    return str(ROOT / word) if missing and (ROOT / word).exists() else word


def read_study(
    files: list[Path] | None, overrides: list[str], words: list[str], log_options: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The checked settings, and the words that are files to make. All other words are logs."""
    config = _read_config(files, overrides)
    results = Path(str(config.get("results") or "results")).expanduser().resolve()
    targets = [word for word in words if _is_result(Path(word).resolve(), results)]
    if paths := [Path(word) for word in words if word not in targets]:
        config["logs"] = [log | log_options for log in _describe_logs(paths)]
        config.pop("only", None)
    elif log_options:
        raise CasecastError("These flags go with a LOG. For a study, use the settings of `logs`.")
    return check_settings(config), targets


def _read_config(files: list[Path] | None, overrides: list[str]) -> dict[str, Any]:
    own = Path("config.yaml")
    files = files or [own if own.is_file() else ROOT / own]
    try:
        config = ConfigSettings(parse_config(overrides), files).overwrite_config
    except (WorkflowError, ValueError) as error:
        raise CasecastError(f"Cannot read the settings ({files[-1]}): {error}") from None
    if files == [ROOT / own]:
        config.setdefault("log_folder", str(ROOT))
    return config


def _is_result(path: Path, results: Path) -> bool:
    """A user's log may lie in the results folder too, but not where a run writes."""
    if not path.is_relative_to(results) or path == results:
        return False
    top = path.relative_to(results).parts[0]
    return not path.exists() or top in STUDY_FILES or (results / top / "jobs").is_dir()


def _describe_logs(paths: list[Path]) -> list[dict[str, Any]]:
    taken: dict[str, Path] = {}
    for path in paths:
        name = _name_of(path)
        if other := taken.get(name.casefold()):
            raise CasecastError(
                f"{other} and {path} would share the folder {name!r} of the results. Rename one, "
                "or give each a `name` under `logs` in a --configfile."
            )
        taken[name.casefold()] = path
    return [{"name": _name_of(path), "path": str(path.absolute())} for path in paths]


def _name_of(path: Path) -> str:
    stem = Path(path.name.removesuffix(".gz")).stem
    name = re.sub(r"[{}]", "_", stem).strip(". ")
    return f"{name}-log" if name.lower() in STUDY_FILES else name
