"""casecast fit and casecast predict."""

from pathlib import Path
from typing import Annotated, Any

import typer

from casecast.cli.flags import FITTING, Log, option, setting_flags
from casecast.compilations import keep_compilations
from casecast.errors import CasecastError
from casecast.pipeline.planning.schema import names_in


@setting_flags(*FITTING)
def fit(
    log: Log,
    output: Annotated[Path, option("MODEL", "The folder for the model.", "--output", "-o")],
    *,
    settings: dict[str, Any],
) -> None:
    """Learn a model from a log, and say how well it would have done at past dates.

    \b
    Examples:
      casecast fit tickets.csv -o model
      casecast fit loans.xes.gz -o model --case-attributes AMOUNT --outcomes Declined
    """
    from platformdirs import user_cache_path

    from casecast.cli.display import progress_bars, show_model, show_notes
    from casecast.forecast.quality import fit_with_quality
    from casecast.forecast.storage import check_target
    from casecast.logs.read import read_log
    from casecast.settings import Fitting, parse

    keep_compilations(user_cache_path("casecast"))
    fitting = parse(Fitting, settings)
    check_target(output)
    with progress_bars() as progress:
        progress("Reading the log", 0)
        event_log = read_log(log, fitting)
        model = fit_with_quality(event_log, fitting, progress)
    model.save(output)
    show_notes(event_log.notes)
    show_model(model)
    print(f"Saved the model in {output}")


@setting_flags(*names_in("Reading"))
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from `casecast fit`.")],
    log: Log,
    output: Annotated[Path, option("OUT", "A .csv, .parquet or .xes file.", "--output", "-o")],
    as_of: Annotated[
        str | None,
        option("TIME", "When the forecast holds, or last-event; the log's latest by default."),
    ] = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Forecast each case of a log: what comes next, when, and how it will end.

    \b
    Examples:
      casecast predict model open.csv -o forecast.csv
      casecast predict model open.csv -o forecast.parquet --as-of '2025-03-31 17:00'
    """
    from casecast.cli.display import describe_forecast, progress_bars, show_notes
    from casecast.forecast.model import Model
    from casecast.forecast.output import check_name, write_forecast
    from casecast.settings import Reading, parse

    check_name(output)
    if output.exists() and log.exists() and output.samefile(log):
        raise CasecastError("--output names the log itself. Give another file.")
    with progress_bars() as progress:
        progress("Reading the log", 0)
        loaded = Model.load(model)
        event_log = loaded.read(log, parse(Reading, settings))
        progress("Forecasting", 0)
        forecast = loaded.forecast(event_log, as_of)
        write_forecast(forecast, event_log.events, output)
    show_notes(event_log.notes)
    print(f"{describe_forecast(forecast)}\nWrote {output}")
