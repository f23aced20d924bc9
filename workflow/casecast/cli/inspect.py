"""casecast inspect."""

from pathlib import Path
from typing import Annotated, Any

import typer

from casecast.cli.options import log_flags
from casecast.errors import CasecastError
from casecast.pipeline.planning.options import READING, SELECTION


@log_flags(*READING, *SELECTION, "end_activities")
def inspect(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="XES, CSV, TSV, xlsx or Parquet.")],
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the event table as Parquet.")
    ] = None,
    *,
    flags: dict[str, Any],
) -> None:
    """Show how a log is read, which attributes count, and which cases are running.

    \b
    Examples:
      casecast inspect tickets.csv
      casecast inspect tickets.csv --case Ticket --time-format '%d/%m/%Y %H:%M'
    """
    from casecast.cli.overview import show_overview
    from casecast.features.selection import select_attributes
    from casecast.logs.read import read_log
    from casecast.settings import ATTRIBUTE_THRESHOLD, LogOptions, parse
    from casecast.snapshots.running import fit_end_rule, running_cases

    options = parse(LogOptions, flags)
    if save and save.suffix.lower() != ".parquet":
        raise CasecastError("--save writes Parquet, so give it a name that ends in .parquet.")
    if save and save.exists() and log.exists() and save.samefile(log):
        raise CasecastError("--save names the log itself. Give another file.")
    event_log = read_log(log, options)
    attributes = select_attributes(event_log.events, options, ATTRIBUTE_THRESHOLD)
    rule = fit_end_rule(event_log.events, options.end_activities)
    if save:
        event_log.save(save)
    show_overview(event_log, attributes, rule, running_cases(event_log.events, rule))
