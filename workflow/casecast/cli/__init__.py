"""The command line. Commands import the library in their bodies, so that --help is quick."""

import gc
import io
import sys

import typer

from casecast.cli import backtest, forecast, inspect, run
from casecast.cli.flags import StrictCommand
from casecast.errors import CasecastError
from casecast.messages import visible

app = typer.Typer(
    help="Learn from a process event log what running cases will do next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # Plain help spares the import of rich, which would double the time that it takes.
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=StrictCommand, context_settings=run.PASS_ON_UNKNOWN_FLAGS)(run.run)
for command in (inspect.inspect, forecast.fit, forecast.predict, backtest.backtest):
    app.command(cls=StrictCommand)(command)


def main() -> None:
    # Imports make many objects and no garbage, so collecting at the usual rate is time lost.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console may be unable to show a name from the log.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="casecast")
    except (CasecastError, OSError) as error:
        print("Error:", "\n".join(map(visible, str(error).split("\n"))), file=sys.stderr)
        sys.exit(1)
