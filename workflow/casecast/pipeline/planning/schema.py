"""The settings as `make settings` describes them, for code that cannot import pydantic.

A Snakemake host may lack it, and `casecast --help` should not wait for it.
"""

import json
from pathlib import Path
from typing import Any

SCHEMA_FILE = Path(__file__).with_name("settings.schema.json")
SCHEMA: dict[str, Any] = json.loads(SCHEMA_FILE.read_text("utf-8"))
"""The JSON schemas of `Study` and `Fitting`, and under `names` the settings of each class."""


def names_in(*classes: str) -> list[str]:
    """The settings that these classes of `casecast.settings` define."""
    return [name for each in classes for name in SCHEMA["names"][each]]
