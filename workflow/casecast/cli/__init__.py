"""The command line. Commands import the library in their bodies, so that --help is quick."""

import gc
import sys

import typer

from casecast.cli import backtest, forecast, inspect, run
from casecast.errors import CasecastError

app = typer.Typer(
    help="Learn from a process event log what running cases will do next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help spares the import of rich, which would double the time that it takes.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(context_settings=run.PASS_ON_UNKNOWN_FLAGS)(run.run)
app.command()(inspect.inspect)
app.command()(forecast.fit)
app.command()(forecast.predict)
app.command()(backtest.backtest)


def main() -> None:
    # Imports make many objects and no garbage, so collecting at the usual rate is time lost.
    gc.set_threshold(200_000)
    try:
        app(prog_name="casecast")
    except (CasecastError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
