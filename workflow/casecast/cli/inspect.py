"""casecast inspect."""

from pathlib import Path
from typing import Annotated, Any

import typer

from casecast.cli.flags import Log, setting_flags
from casecast.errors import CasecastError
from casecast.pipeline.planning.schema import names_in


@setting_flags(*names_in("Reading", "Selection"), "end_activities")
def inspect(
    log: Log,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the event table as Parquet.")
    ] = None,
    *,
    settings: dict[str, Any],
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
    from casecast.snapshots.snapshot import Snapshot, require_activities

    options = parse(LogOptions, settings)
    if save and save.suffix.lower() != ".parquet":
        raise CasecastError("--save writes Parquet, so give it a name that ends in .parquet.")
    if save and save.exists() and log.exists() and save.samefile(log):
        raise CasecastError("--save names the log itself. Give another file.")
    event_log = read_log(log, options)
    attributes = select_attributes(event_log.events, options, ATTRIBUTE_THRESHOLD)
    require_activities(event_log.events, end_activities=options.end_activities)
    snapshot = Snapshot.of(event_log.events, options.end_activities)
    if save:
        event_log.save(save)
    show_overview(event_log, attributes, snapshot.end_rule, snapshot.running)
