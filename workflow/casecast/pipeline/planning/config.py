"""Checking a study's settings against the schema that is generated from `casecast.settings`."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from casecast.errors import CasecastError
from casecast.learners import NAMES
from casecast.pipeline.planning.results import STUDY_FILES
from casecast.pipeline.planning.schema import SCHEMA

BASELINES = [name for name in NAMES if name != "network"]

# A log's name is a folder beside the study's own files, and a part of Snakemake's file patterns.
_FORBIDDEN_NAME = re.compile(r"^$|^[.\s]|\s$|[/{}\n]")


def check_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with defaults filled in, or name each wrong one."""
    schema = SCHEMA["Study"]
    settings = _complete(config, schema)
    faults = [_describe(error) for error in Draft202012Validator(schema).iter_errors(settings)]
    if faults := faults or _conflicts(settings):
        raise CasecastError("Wrong setting " + "; ".join(faults))
    return settings


def _complete(value: Any, schema: dict[str, Any]) -> Any:
    """Fill in defaults, and read the numbers that arrive as text, as 1e-3 does from YAML."""
    match schema.get("type"), value:
        case "object", Mapping():
            fields = schema["properties"]
            defaults = {
                key: field["default"] for key, field in fields.items() if "default" in field
            }
            given = {
                key: item for key, item in value.items() if item is not None or key not in fields
            }
            return {
                key: _complete(item, fields.get(key, {}))
                for key, item in (defaults | given).items()
            }
        case "array", list():
            return [_complete(item, schema["items"]) for item in value]
        case "number", str() | int() | float() if not isinstance(value, bool):
            with suppress(ValueError):
                return float(value) if math.isfinite(float(value)) else str(value)
        case "integer", str() if value.isdecimal():
            return int(value)
    return value


def _describe(error: ValidationError) -> str:
    place = [str(part) for part in error.absolute_path]
    schema: Any = error.schema
    match error.validator:
        case "additionalProperties":
            known = schema["properties"]
            given: Any = error.instance
            return "; ".join(_unknown(place, str(key), known) for key in given if key not in known)
        case "pattern":
            fault = f"{error.instance!r} is not None, Raw, Full, ClustN, BothN or GuidedN"
        case "type" if schema["type"] == "string":
            fault = f"{error.instance!r} is not text; put it in quotes"
        case "type" if schema["type"] == "array":
            fault = f"{error.instance!r} is not a list; write [{error.instance}]"
        case "required" if not place:
            return "`logs`: the study names no log. A --configfile replaces config.yaml whole"
        case _:
            fault = error.message
    return f"`{'.'.join(place)}`: {fault}"


def _unknown(place: list[str], key: str, known: Mapping[str, Any]) -> str:
    guess = get_close_matches(key, known, n=1)
    hint = f"did you mean `{guess[0]}`?" if guess else f"choose from {', '.join(known)}"
    return f"`{'.'.join([*place, key])}`: no such setting; {hint}"


def _conflicts(settings: dict[str, Any]) -> list[str]:
    """The faults that a schema cannot see."""
    faults = []
    names = [log["name"] for log in settings["logs"]]
    for place, log in enumerate(settings["logs"]):
        if _FORBIDDEN_NAME.search(log["name"]) or log["name"].lower() in STUDY_FILES:
            faults.append(
                f"`logs.{place}.name`: {log['name']!r} cannot name a folder of results; "
                "choose another"
            )
        if log.get("path") == [] or ("path" not in log and "url" not in log):
            faults.append(f"`logs.{place}`: give a `path`, or a `url` and its `md5`")
        if "url" in log and "md5" not in log:
            faults.append(f"`logs.{place}.md5`: a download needs its checksum")
    faults += [
        f"`baselines`: there is no {name!r}; choose from {', '.join(BASELINES)}"
        for name in settings["baselines"]
        if name not in BASELINES
    ]
    lists = {"logs": names, "features": settings["features"], "baselines": settings["baselines"]}
    for key, items in lists.items():
        # Some file systems ignore letter case.
        counts = Counter(item.casefold() for item in items)
        if repeated := [item for item in items if counts[item.casefold()] > 1]:
            fix = "give each log its own `name`" if key == "logs" else "list it once"
            faults.append(f"`{key}`: {repeated[-1]!r} is there twice; {fix}")
    faults += [
        f"`only`: there is no log {name!r}; choose from {', '.join(names)}"
        for name in settings.get("only", [])
        if name not in names
    ]
    return faults
