"""Running the workflow in this process, from a checkout or from an installed wheel."""

import csv
import hashlib
import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from snakemake.cli import args_to_api, parse_args, parse_config
from snakemake.logging import logger
from snakemake.settings.types import ConfigSettings
from snakemake.utils import available_cpu_count
from snakemake_interface_common.exceptions import WorkflowError

from casecast.cli.progress import Watcher
from casecast.errors import CasecastError
from casecast.files import write_json
from casecast.host.code import PACKAGE
from casecast.host.config import check_settings
from casecast.host.results import STUDY_FILES, claim, results_pattern
from casecast.jobs.warm import warm_start

ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
"""The folder of the Snakefile."""

# `claim` takes the place of Snakemake's lock, which a killed run would leave behind. The default
# scheduler starts a solver after every job.
_FLAGS = ["--nolock", "--rerun-incomplete", "--scheduler", "greedy"]


def run_study(words: list[str], configfile: Path | None, log_options: dict[str, Any]) -> str | None:
    """Run Snakemake's command line, with logs among its targets. Return the headline, if any."""
    parser, args = parse_args(["-s", str(ROOT / "Snakefile"), *_FLAGS, *map(_bundled, words)])
    files = [Path(_bundled(str(configfile)))] if configfile else args.configfile
    settings, args.targets = _study(files, args.config, args.targets, log_options)
    if args.directory:
        Path(args.directory).mkdir(parents=True, exist_ok=True)
        os.chdir(args.directory)
    args.directory, args.config, args.configfile = None, None, [_snapshot(settings)]
    if args.dryrun:
        if not args_to_api(args, parser):
            raise CasecastError("The dry run failed.")
        return None

    results = results_pattern(settings["results"])
    claim(results)
    ran = _execute(args, parser)
    in_part = args.targets or args.until or args.omit_from or args.conda_create_envs_only
    return _headline(Path(results).resolve()) if ran and not in_part else None


def _execute(args: Namespace, parser: ArgumentParser) -> bool:
    """Return whether jobs were asked for, as they are not by --summary or --dag."""
    watcher = Watcher(verbose=args.verbose or args.printshellcmds)
    logger.addFilter(watcher)
    os.environ["CASECAST_RUN"] = "1"
    with ExitStack() as stack:
        stack.callback(watcher.bar.stop)
        if args.executor in (None, "local"):
            args.cores = args.cores or args.jobs or available_cpu_count()
            args.max_jobs_per_timespan = None  # Its timer would hold up the exit by a second.
            # Forking is not safe on macOS, and under conda the jobs need another Python.
            if sys.platform == "linux" and not (args.use_conda or args.software_deployment_method):
                stack.enter_context(warm_start())
        if not args_to_api(args, parser):
            raise CasecastError(watcher.cause())
    return watcher.started


def _study(
    files: list[Path] | None, overrides: list[str], words: list[str], log_options: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The checked settings, and the words that are files to make. All other words are logs."""
    own = Path("config.yaml")
    files = files or [own if own.is_file() else ROOT / own]
    try:
        config = ConfigSettings(parse_config(overrides), files).overwrite_config
    except (WorkflowError, ValueError) as error:
        raise CasecastError(f"Cannot read the settings ({files[-1]}): {error}") from None
    if files == [ROOT / own]:
        config.setdefault("log_folder", str(ROOT))

    results = Path(str(config.get("results") or "results")).expanduser().resolve()
    targets = [word for word in words if _is_result(Path(word).resolve(), results)]
    if logs := [word for word in words if word not in targets]:
        config["logs"] = [_describe_log(Path(log)) | log_options for log in logs]
        config.pop("only", None)
    elif log_options:
        raise CasecastError("These flags go with a LOG. For a study, use the settings of `logs`.")
    return check_settings(config), targets


def _is_result(path: Path, results: Path) -> bool:
    """A user's log may lie in the results folder too, but not where a run writes."""
    if not path.is_relative_to(results) or path == results:
        return False
    top = path.relative_to(results).parts[0]
    return not path.exists() or top in STUDY_FILES or (results / top / "jobs").is_dir()


def _bundled(word: str) -> str:
    """Let the presets and profiles be named as in a checkout, from any folder."""
    missing = word.startswith("workflow/") and not Path(word).exists()
    return str(ROOT / word) if missing and (ROOT / word).exists() else word


def _describe_log(path: Path) -> dict[str, Any]:
    stem = Path(path.name.removesuffix(".gz")).stem
    return {"name": re.sub(r"[{}]", "_", stem).strip(". "), "path": str(path.absolute())}


def _snapshot(settings: dict[str, Any]) -> Path:
    """A file for Snakemake, which on a cluster reads the settings again in every job."""
    digest = hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]
    path = Path(".snakemake", "studies", f"{digest}.json")
    write_json(path, settings)
    return path


def _headline(results: Path) -> str:
    with (results / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    lines = []
    for best in (row for row in rows if row["best_on_validation"] == "true"):
        others = [
            f"{'no attributes' if row['model'] == best['model'] else row['model']} "
            f"{float(row['accuracy']):.1%}"
            for row in rows
            if row["log"] == best["log"]
            and row is not best
            and (row["model"] != best["model"] or row["features"] == "None")
        ]
        lines.append(
            f"{best['log']}: the next activity is right {float(best['accuracy']):.1%} of the time "
            f"with features {best['features']}" + (f" ({', '.join(others)})" if others else "")
        )
    return "\n".join([*lines, f"Report: {results / 'report.html'}"])
