"""casecast run."""

from pathlib import Path
from typing import Annotated, Any

import typer

from casecast.cli.flags import setting_flags
from casecast.pipeline.planning.schema import names_in

PASS_ON_UNKNOWN_FLAGS = {"ignore_unknown_options": True}


@setting_flags(*names_in("LogOptions"))
def run(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[LOG]... [SNAKEMAKE FLAG]...")
    ] = None,
    configfile: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The study, in place of ./config.yaml.")
    ] = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Compare feature sets on logs, and write models, forecasts and a report to ./results.

    With no log and no config.yaml, this runs the demo. Only what has changed is done again.

    \b
    Examples:
      casecast run tickets.csv
      casecast run tickets.csv --config folds=5 'features=[None, Full]'
      casecast run --configfile workflow/presets/paper.yaml --config 'only=[BPIC13]'
      casecast run --configfile study.yaml --profile workflow/profiles/slurm
    """
    from casecast.pipeline.jobs.job import quick_imports

    with quick_imports():
        from casecast.cli.runner import run_study

    if headline := run_study(words or [], configfile, settings):
        print(headline)
