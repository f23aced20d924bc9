"""casecast fit and casecast predict."""

from pathlib import Path
from typing import Annotated, Any

import typer

from casecast.cli.options import ALL, log_flags
from casecast.compilations import keep_compilations
from casecast.errors import CasecastError
from casecast.pipeline.planning.options import READING

Log = Annotated[Path, typer.Argument(metavar="LOG", help="XES, CSV, TSV, xlsx or Parquet.")]


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


@log_flags(*ALL)
def fit(
    log: Log,
    output: Annotated[Path, _option("MODEL", "The folder for the model.", "--output", "-o")],
    features: Annotated[str | None, _option("NAME", "The feature set; Full by default.")] = None,
    epochs: Annotated[int | None, _option("N", "Passes over the log; set by its size.")] = None,
    seed: Annotated[int | None, _option("N", "The source of every random choice.")] = None,
    device: Annotated[str | None, _option("KIND", "auto, cpu or gpu.")] = None,
    *,
    flags: dict[str, Any],
) -> None:
    """Learn a model from a log, and say how good it is.

    \b
    Examples:
      casecast fit tickets.csv -o model
      casecast fit loans.xes.gz -o model --case-attributes AMOUNT --outcomes Declined
    """
    from platformdirs import user_cache_path

    from casecast.cli.display import progress_bars, show_notes, show_quality
    from casecast.forecast.storage import check_target
    from casecast.logs.read import read_log
    from casecast.settings import Fitting, parse

    keep_compilations(user_cache_path("casecast"))
    given = {"features": features, "seed": seed, "device": device, "training": {"epochs": epochs}}
    fitting = parse(Fitting, flags | {k: v for k, v in given.items() if v is not None})
    check_target(output)
    with progress_bars() as progress:
        progress("Reading the log", 0)
        event_log = read_log(log, fitting)

        from casecast.forecast.learn import fit_model  # JAX, once the log has proved readable.

        model = fit_model(event_log, fitting, fitting.features, fitting, progress=progress)
    model.save(output)
    show_notes(event_log.notes)
    show_quality(model)
    print(f"Saved the model in {output}")


@log_flags(*READING)
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder from `casecast fit`.")],
    log: Log,
    output: Annotated[Path, _option("OUT", "A .csv, .parquet or .xes file.", "--output", "-o")],
    as_of: Annotated[
        str | None,
        _option("TIME", "When the forecast holds, or last-event; the log's latest by default."),
    ] = None,
    *,
    flags: dict[str, Any],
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
        event_log = loaded.read(log, parse(Reading, flags))
        progress("Forecasting", 0)
        forecast = loaded.forecast(event_log, as_of)
        write_forecast(forecast, event_log.events, output)
    show_notes(event_log.notes)
    print(f"{describe_forecast(forecast)}\nWrote {output}")
