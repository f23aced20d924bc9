"""What a model says about itself."""

from collections.abc import Iterable
from typing import Self, SupportsFloat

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

    @classmethod
    def of(
        cls, name: str, pair: Iterable[SupportsFloat], rival: str, unit: str, prefixes: int
    ) -> Self:
        model, baseline = map(float, pair)
        return cls(
            figure=name,
            model=model,
            baseline=baseline,
            baseline_name=rival,
            unit=unit,
            prefixes=prefixes,
        )


class Trial(_Record):
    """How a model did on cases that it had not seen."""

    held_out: str
    """Which cases those were, in words."""
    quality: list[Figure]


class Manifest(_Record):
    casecast: str
    """The version that fitted the model."""
    features: str
    cases: int
    running_cases: int
    layout: Layout
    end_rule: EndRule
    known_values: dict[str, list[str]]
    """The activities, and the values of each text attribute, in the log that it learned from."""
    held_out: str = "no cases"
    quality: list[Figure] = []
    """Like `held_out`, from the model's `Trial`."""
