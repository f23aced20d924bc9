"""What `fit` and `predict` show in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import polars as pl
from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table
from rich.text import Text

from casecast.logs.table import counted, quoted

if TYPE_CHECKING:
    from casecast.predictor.model import Model


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """Yields a function that takes a stage and the share of it that is done."""
    console = Console(stderr=True)
    stages: dict[str, TaskID] = {}
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(stage: str, share: float) -> None:
            if stage not in stages:
                for earlier in stages.values():
                    bars.update(earlier, total=1, completed=1)
                stages[stage] = bars.add_task(stage, total=None)
            if share:
                bars.update(stages[stage], total=1, completed=share)

        yield show


def show_notes(notes: list[str]) -> None:
    for note in notes:
        print(f"Note: {note}")


def show_quality(model: "Model") -> None:
    manifest, attributes = model.manifest, model.forecaster.attributes
    print(
        f"Learned from {counted(manifest.cases, 'case')}, {manifest.running_cases:,} still running."
    )
    print(
        f"Attributes: {quoted(attributes) if attributes else 'none'}. `casecast inspect` says why."
    )
    print(f"Quality was measured on {manifest.held_out}.")
    table = Table("", "model", "baseline", "", box=None)
    for figure in manifest.quality:
        form = {"share": "{:.1%}", "days": "{:.3g} days"}.get(figure.unit, "{:.3f}")
        values = form.format(figure.model), form.format(figure.baseline)
        table.add_row(Text(figure.figure), *values, figure.baseline_name)
    if manifest.quality:
        Console().print(table)
    if len(manifest.quality) == 1:
        print("None of those cases had the time to finish, so the other forecasts are unmeasured.")


def describe_forecast(forecast: pl.DataFrame) -> str:
    text = f"Forecast {counted(forecast.height, 'case')}, {forecast['running'].sum():,} running."
    activities, values = forecast["new_activities"].sum(), forecast["new_values"].sum()
    if activities or values:
        text += f" New to the model: the activity of {counted(int(activities), 'event')}"
        text += f" and {counted(int(values), 'attribute value')}."
    return text
