"""What a model says about itself."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from casecast.logs.event_log import Layout
from casecast.snapshots.running import EndRule


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Figure(_Record):
    figure: str
    model: float
    baseline: float
    baseline_name: str
    unit: str
    """`share`, `days`, or nothing."""
    prefixes: int
    """The number of forecasts that it rests on."""


FIGURE_COLUMNS: dict[str, Any] = {name: f.annotation for name, f in Figure.model_fields.items()}


class Quality(_Record):
    """How such a model did on what it had not seen."""

    cases: str = "Quality was not measured."
    """Which cases the figures describe, in sentences for the user."""
    figures: list[Figure] = []


class Manifest(_Record):
    casecast: str
    """The version that fitted the model."""
    learner: str
    features: str
    cases: int
    running_cases: int
    layout: Layout
    end_rule: EndRule
    known_values: dict[str, list[str]]
    """The activities, and the values of each text attribute, in the log that it learned from."""
    notes: list[str] = []
    """What fitting assumed about the log, in sentences for the user."""
    quality: Quality = Quality()
