"""casecast fit and casecast predict."""

from pathlib import Path
from typing import Annotated, Any

import typer

from casecast.cli.flags import FITTING, Logs, option, setting_flags
from casecast.compilations import keep_compilations
from casecast.pipeline.planning.schema import names_in


@setting_flags(*FITTING)
def fit(
    logs: Logs,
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
        event_log = read_log(logs, fitting)
        model = fit_with_quality(event_log, fitting, progress)
    model.save(output)
    show_notes(event_log.notes)
    show_model(model)
    print(f"Saved the model in {output}")


@setting_flags(*names_in("Predicting"))
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from `casecast fit`.")],
    logs: Logs,
    output: Annotated[Path, option("OUT", "A .csv, .parquet or .xes file.", "--output", "-o")],
    as_of: Annotated[
        str | None,
        option(
            "TIME", "When the forecast holds: a time, now or last-event. Default: the export's."
        ),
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
    from casecast.cli.display import progress_bars, show_forecast, show_notes
    from casecast.files import refuse_to_replace
    from casecast.forecast.model import Model
    from casecast.forecast.output import check_name, write_forecast
    from casecast.settings import Predicting, parse

    check_name(output)
    refuse_to_replace(logs, output, "--output")
    predicting = parse(Predicting, settings)
    with progress_bars() as progress:
        progress("Reading the log", 0)
        loaded = Model.load(model)
        event_log = loaded.read(logs, predicting)
        progress("Forecasting", 0)
        result = loaded.forecast(event_log, as_of, predicting.running)
        write_forecast(result.table, event_log.events, output)
    show_notes(event_log.notes)
    show_forecast(result, loaded)
    print(f"Wrote {output}")
