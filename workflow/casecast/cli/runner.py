"""Running the workflow in this process, from a checkout or from an installed wheel."""

import hashlib
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from snakemake.cli import args_to_api, parse_args
from snakemake.logging import logger
from snakemake.utils import available_cpu_count

from casecast.cli.headline import headline
from casecast.cli.progress import Watcher
from casecast.cli.study import ROOT, bundled, read_study
from casecast.errors import CasecastError
from casecast.files import write_json
from casecast.pipeline.jobs.fork_server import fork_server
from casecast.pipeline.planning.results import claim, results_pattern

# `claim` takes the place of Snakemake's lock, which a killed run would leave behind. The default
# scheduler starts a solver after every job.
_FLAGS = ["--nolock", "--rerun-incomplete", "--scheduler", "greedy"]


def run_study(words: list[str], configfile: Path | None, log_options: dict[str, Any]) -> str | None:
    """Run Snakemake's command line, with logs among its targets. Return the headline, if any."""
    parser, args = parse_args(["-s", str(ROOT / "Snakefile"), *_FLAGS, *map(bundled, words)])
    files = [Path(bundled(str(configfile)))] if configfile else args.configfile
    settings, args.targets = read_study(files, args.config, args.targets, log_options)
    if args.directory:
        Path(args.directory).mkdir(parents=True, exist_ok=True)
        os.chdir(args.directory)
    args.directory, args.config, args.configfile = None, None, [_settings_file(settings)]
    if args.dryrun:
        if not args_to_api(args, parser):
            raise CasecastError("The dry run failed.")
        return None

    results = results_pattern(settings["results"])
    claim(results)
    ran = _execute(args, parser)
    in_part = args.targets or args.until or args.omit_from or args.conda_create_envs_only
    return headline(Path(results).resolve()) if ran and not in_part else None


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
                stack.enter_context(fork_server())
        if not args_to_api(args, parser):
            raise CasecastError(watcher.cause())
    return watcher.started


def _settings_file(settings: dict[str, Any]) -> Path:
    """A file for Snakemake, which on a cluster reads the settings again in every job."""
    digest = hashlib.sha256(json.dumps(settings).encode()).hexdigest()[:16]
    path = Path(".snakemake", "studies", f"{digest}.json")
    write_json(path, settings)
    return path
