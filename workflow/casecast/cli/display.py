"""What `fit`, `predict` and `backtest` show in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from textwrap import fill

from rich.console import Console
from rich.progress import Progress, TaskID

from casecast.forecast.notes import name_new, new_values
from casecast.messages import counted, duration, quoted, visible
lazy from casecast.forecast.manifest import Figure, Quality
lazy from casecast.forecast.model import Model, Result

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
        print(f"Note: {visible(note)}")


def show_model(model: Model) -> None:
    manifest, attributes = model.manifest, quoted(model.attributes) or "none"
    show_notes(manifest.notes)
    cases = f"{counted(manifest.cases, 'case')}, {manifest.running_cases:,} still running"
    print(f"Learned from {cases}{_as_of(manifest.period and manifest.period[1])}.")
    why = "`casecast inspect` says why."
    if manifest.features == "None" and not model.attributes:
        why = "This kind of model uses none."
    print(fill(f"Attributes: {attributes}. {why}", _WIDTH))
    show_quality(manifest.quality)


def show_quality(quality: Quality) -> None:
    print(fill(quality.cases, _WIDTH, break_on_hyphens=False))
    if quality.figures:
        print(_quality_table(quality.figures))
        print("The rule expects what became of earlier cases at the same last activity.")


def _quality_table(figures: list[Figure]) -> str:
    rows = [("", "model", "rule")]
    for figure in figures:
        spell = {"share": "{:.1%}".format, "days": duration}.get(figure.unit, "{:.3f}".format)
        rows.append((visible(figure.figure), spell(figure.model), spell(figure.baseline)))
    width = max(len(name) for name, *_ in rows)
    return "\n".join(f"  {name:{width}} {ours:>13} {theirs:>13}" for name, ours, theirs in rows)


def show_forecast(result: Result, model: Model) -> None:
    table, new = result.table, new_values(result.snapshot.events, model.manifest.known)
    show_notes(result.notes + ([name_new(new)] if new.height else []))
    if lacking := table["next_activity"].null_count():
        cause = "whose first events seem to be missing. The column `note` says why."
        show_notes([f"There is no forecast for {counted(lacking, 'case')} {cause}"])
    as_of = next(iter(table["as_of"].drop_nulls()), None) if result.snapshot.as_of else None
    cases = f"{counted(table.height, 'case')}, {table['running'].sum():,} running"
    print(f"Forecast {cases}{_as_of(as_of)}.")


def _as_of(time: datetime | None) -> str:
    return f", as of {time.isoformat(' ', 'minutes')}" if time else ""
