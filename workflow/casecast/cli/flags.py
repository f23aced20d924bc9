"""A flag for each setting, with the name, type and help that `casecast.settings` gives it."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from casecast.pipeline.planning.schema import SCHEMA, names_in

Command = Callable[..., None]
Logs = Annotated[
    list[Path],
    typer.Argument(
        metavar="LOG...", help="XES, CSV, TSV, xlsx, Parquet or JSON. Several files make one log."
    ),
]

FITTING = [name.replace("training", "epochs") for name in names_in("Fitting")]
"""The flags of `fit` and `backtest`. Of the settings under `training`, they have one."""

_FIELDS = SCHEMA["Fitting"]["properties"]
_TRAINING = _FIELDS["training"]["properties"]


class StrictCommand(TyperCommand):
    """Refuses a flag that is given twice but takes one value, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag in given:
            if given.count(flag) > 1 and not flag.multiple:
                ctx.fail(f"{flag.opts[0]} is given more than once, but takes one value.")
        return super().parse_args(ctx, args)


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def setting_flags(*names: str) -> Callable[[Command], Command]:
    """Give a command a flag for each of these settings, in place of its parameter `settings`.

    That parameter receives the ones that were typed, as `casecast.settings.parse` takes them.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            settings: dict[str, Any] = {}
            for name in names:
                if (value := given.pop(name)) not in (None, [], ""):
                    group = settings.setdefault("training", {}) if name in _TRAINING else settings
                    group[name] = value
            command(**given, settings=settings)

        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.name != "settings"]
        added = [_parameter(name) for name in names]
        with_flags.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in own + added}
        return with_flags

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    field = (_FIELDS | _TRAINING)[name]
    text, types = field["description"], [each["type"] for each in field.get("anyOf", [field])]
    metavar = "|".join(field.get("enum", [])) or ("N" if "integer" in types else "TEXT")
    if "array" in types:
        text += " Repeat the flag for more."
    elif "default" in field:
        text += f" Default: {field['default']}."
    kind = list[str] | None if "array" in types else str | None
    annotation = Annotated[kind, option(metavar, text, f"--{name.replace('_', '-')}")]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
