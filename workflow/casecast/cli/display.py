"""What `fit`, `predict` and `backtest` show in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from textwrap import fill
from typing import TYPE_CHECKING

import polars as pl
from rich.console import Console
from rich.progress import Progress, TaskID

from casecast.messages import counted, duration, quoted

if TYPE_CHECKING:
    from casecast.forecast.manifest import Figure, Quality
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


def show_model(model: "Model") -> None:
    manifest, attributes = model.manifest, quoted(model.predictor.attributes) or "none"
    show_notes(manifest.notes)
    print(
        f"Learned from {counted(manifest.cases, 'case')}, {manifest.running_cases:,} still running."
    )
    why = "`casecast inspect` says why."
    if manifest.features == "None":
        why = "This kind of model uses none."
    print(fill(f"Attributes: {attributes}. {why}", _WIDTH))
    show_quality(manifest.quality)


def show_quality(quality: "Quality") -> None:
    print(fill(quality.cases, _WIDTH, break_on_hyphens=False))
    if quality.figures:
        print(_quality_table(quality.figures))
        print("The rule expects what became of earlier cases at the same last activity.")


def _quality_table(figures: list["Figure"]) -> str:
    rows = [("", "model", "rule")]
    for figure in figures:
        spell = {"share": "{:.1%}".format, "days": duration}.get(figure.unit, "{:.3f}".format)
        rows.append((figure.figure, spell(figure.model), spell(figure.baseline)))
    width = max(len(name) for name, *_ in rows)
    return "\n".join(f"  {name:{width}} {ours:>13} {theirs:>13}" for name, ours, theirs in rows)


def describe_forecast(forecast: pl.DataFrame) -> str:
    text = f"Forecast {counted(forecast.height, 'case')}, {forecast['running'].sum():,} running."
    activities, values = forecast["new_activities"].sum(), forecast["new_values"].sum()
    if activities or values:
        text += f" New to the model: the activity of {counted(int(activities), 'event')}"
        text += f" and {counted(int(values), 'attribute value')}."
    return text
