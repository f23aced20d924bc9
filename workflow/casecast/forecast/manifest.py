"""What a model says about itself."""

from datetime import datetime
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator

from casecast.forecast.shift import Profile, StatusProfile
from casecast.logs.event_log import Layout
from casecast.snapshots.running.end_rule import EndRule
from casecast.snapshots.running.in_progress import StepDurations
from casecast.vocabulary import Vocabulary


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
    from_format_1: bool = False
    learner: str
    features: str
    cases: int
    running_cases: int
    period: tuple[datetime, datetime] | None = None
    """The first time of the log that it learned from, and that log's as-of time."""
    layout: Layout
    end_rule: EndRule
    status: StatusProfile | None = None
    """The columns that say which cases are running, if the setting `running` named any."""
    starts: dict[str, int] | None = None
    """How many cases started with each activity."""
    step_durations: StepDurations = {}
    profiles: dict[str, Profile] = {}
    known_values: dict[str, list[str]]
    """The activities, and the values of each text attribute, in the log that it learned from."""
    notes: list[str] = []
    """What fitting assumed about the log, in sentences for the user."""
    quality: Quality = Quality()

    @field_validator("known_values")
    @classmethod
    def _each_once(cls, known: dict[str, list[str]]) -> dict[str, list[str]]:
        if any(len(set(values)) < len(values) for values in known.values()):
            raise ValueError("A value is listed twice.")
        return known

    @cached_property
    def known(self) -> dict[str, Vocabulary]:
        return {name: Vocabulary(values) for name, values in self.known_values.items()}
