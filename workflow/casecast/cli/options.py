"""The flags that say how to read a log, shared by every command that takes one."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

Command = Callable[..., None]

_ONE, _SEVERAL = str | None, list[str] | None
# Spelled out because importing the settings, and pydantic with them, would slow --help down.
_FLAGS: dict[str, tuple[Any, str, str]] = {
    "case": (_ONE, "COLUMN", "The column of case ids."),
    "activity": (_SEVERAL, "COLUMN", "The column of activities. Repeat to join several."),
    "time": (_SEVERAL, "COLUMN", "The column of times. Repeat for a date and a time of day."),
    "time_format": (_ONE, "CODES", "How times are spelled, such as '%d/%m/%Y %H:%M'."),
    "timezone": (_ONE, "ZONE", "The log's time zone, such as Europe/Amsterdam."),
    "encoding": (_ONE, "NAME", "The text encoding of a CSV file, such as cp1252."),
    "decimal": (_ONE, "MARK", "The decimal mark, '.' or ','."),
    "attributes": (_SEVERAL, "NAME", "An event attribute to use, in place of the selection."),
    "exclude": (_SEVERAL, "NAME", "An attribute to leave out."),
    "case_attributes": (_SEVERAL, "NAME", "An attribute that is known when a case starts."),
    "end_activities": (_SEVERAL, "NAME", "An activity that finishes a case."),
    "outcomes": (_SEVERAL, "NAME", "An activity for which to forecast whether it still occurs."),
}
ALL = tuple(_FLAGS)


def log_flags(*names: str) -> Callable[[Command], Command]:
    """Give a command these flags, in place of its parameter `flags`.

    That receives the ones that were typed, by the names of their settings.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            flags = {name: value for name in names if (value := given.pop(name))}
            command(**given, flags=flags)

        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.name != "flags"]
        added = [_parameter(name) for name in names]
        with_flags.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in own + added}
        return with_flags

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, text = _FLAGS[name]
    repeats = " Repeat for more." if metavar == "NAME" and kind == _SEVERAL else ""
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text + repeats)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )
