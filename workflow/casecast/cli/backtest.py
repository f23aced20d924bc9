"""casecast backtest."""

from pathlib import Path
from typing import Annotated, Any

from casecast.cli.flags import FITTING, Logs, option, setting_flags
from casecast.compilations import keep_compilations
from casecast.errors import CasecastError

_FILES = "scores.csv", "forecasts.parquet", "backtest.html"


@setting_flags(*FITTING)
def backtest(
    logs: Logs,
    output: Annotated[Path, option("FOLDER", "The folder for the results.", "--output", "-o")],
    as_of: Annotated[
        list[str] | None,
        option("TIME", "A past time to stand at. Repeat the flag for more. Chosen if left out."),
    ] = None,
    *,
    settings: dict[str, Any],
) -> None:
    """Forecast the cases that were open at past dates, and score that against what happened.

    This writes backtest.html, which says what to trust, scores.csv and forecasts.parquet.

    \b
    Examples:
      casecast backtest tickets.csv -o backtest
      casecast backtest tickets.csv -o backtest --as-of 2024-03-01 --as-of 2024-06-01
    """
    from platformdirs import user_cache_path

    from casecast.cli.display import progress_bars, show_notes, show_quality
    from casecast.files import check_folder, refuse_to_replace
    from casecast.forecast.backtest import Backtester
    from casecast.forecast.fitting import Fitter
    from casecast.forecast.output import write_table
    from casecast.forecast.quality import scores_by_date, summarise
    from casecast.logs.read import read_log
    from casecast.settings import Fitting, parse

    keep_compilations(user_cache_path("casecast"))
    fitting = parse(Fitting, settings)
    check_folder(output.resolve())
    scores, forecasts, page = paths = [output.resolve() / name for name in _FILES]
    earlier = page.is_file() and b"casecast backtest" in page.read_bytes()
    for path in paths:
        refuse_to_replace(logs, path, "--output")
        if path.exists() and not earlier:
            raise CasecastError(f"The results would replace {path}. Give another --output.")
    with progress_bars() as progress:
        progress("Reading the log", 0)
        event_log = read_log(logs, fitting)
        fitter = Fitter.of(event_log, fitting)
        found = Backtester(fitter, progress).at(as_of or [])

        from casecast.report.backtest import write_page  # Matplotlib, once there is a result.

        notes = event_log.notes + fitter.notes_on_strays
        write_page(found, ", ".join(log.name for log in logs), notes, page)
        write_table(scores_by_date(found), scores)
        write_table(found.forecasts, forecasts)
    show_notes(notes)
    show_quality(summarise(found))
    print(f"Open {output / page.name} to see which forecasts to trust.")
