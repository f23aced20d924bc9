"""What `fit` and `predict` show in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from textwrap import fill
from typing import TYPE_CHECKING

import polars as pl
from rich.console import Console
from rich.progress import Progress, TaskID

from casecast.messages import counted, quoted

if TYPE_CHECKING:
    from casecast.forecast.manifest import Figure
    from casecast.forecast.model import Model

_WIDTH = 80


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
    cases = counted(manifest.cases, "case")
    for sentence in (
        f"Learned from {cases}, {manifest.running_cases:,} still running.",
        f"Attributes: {quoted(attributes) or 'none'}. `casecast inspect` says why.",
        f"Quality was measured on {manifest.held_out}.",
    ):
        print(fill(sentence, _WIDTH))
    if manifest.quality:
        print(_quality_table(manifest.quality))
        print("Baselines: an n-gram for activities, else what followed the same last activity.")


def _quality_table(figures: list["Figure"]) -> str:
    rows = [("", "model", "baseline")]
    for figure in figures:
        form = {"share": "{:.1%}", "days": "{:.3g} days"}.get(figure.unit, "{:.3f}")
        rows.append((figure.figure, form.format(figure.model), form.format(figure.baseline)))
    width = max(len(name) for name, *_ in rows)
    return "\n".join(f"  {name:{width}} {ours:>13} {theirs:>13}" for name, ours, theirs in rows)


def describe_forecast(forecast: pl.DataFrame) -> str:
    text = f"Forecast {counted(forecast.height, 'case')}, {forecast['running'].sum():,} running."
    activities, values = forecast["new_activities"].sum(), forecast["new_values"].sum()
    if activities or values:
        text += f" New to the model: the activity of {counted(int(activities), 'event')}"
        text += f" and {counted(int(values), 'attribute value')}."
    return text
