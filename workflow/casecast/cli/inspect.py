"""casecast inspect."""

from pathlib import Path
from typing import Annotated, Any

import typer

from casecast.cli.flags import Logs, setting_flags
from casecast.errors import CasecastError
from casecast.pipeline.planning.schema import names_in


@setting_flags(*names_in("Reading", "Selection", "Completion"))
def inspect(
    logs: Logs,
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
    from casecast.files import refuse_to_replace
    from casecast.logs.read import read_log
    from casecast.settings import ATTRIBUTE_THRESHOLD, LogOptions, parse
    from casecast.snapshots.sanity_checks import check_settings
    from casecast.snapshots.snapshot import Snapshot

    options = parse(LogOptions, settings)
    if save and save.suffix.lower() != ".parquet":
        raise CasecastError("--save writes Parquet, so give it a name that ends in .parquet.")
    if save:
        refuse_to_replace(logs, save, "--save")
    event_log = read_log(logs, options)
    check_settings(event_log.events, options, [])
    snapshot = Snapshot.of(event_log.events, options)
    attributes = select_attributes(snapshot, options, ATTRIBUTE_THRESHOLD)
    if save:
        event_log.save(save)
    show_overview(event_log, attributes, snapshot)
