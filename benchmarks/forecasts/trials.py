"""Public logs as they stood at past dates, and what then became of their cases."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import casecast
from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, TIME
from casecast.snapshots.prefixes import DAY

CLOSED = "Closed by the system"
SHARES = (0.45, 0.7)
"""The dates are those by which these shares of a log's events had occurred."""
LOGS = {
    "BPIC12": (
        "BPI_Challenge_2012.xes.gz",
        ["lifecycle:transition", "org:resource", "case:AMOUNT_REQ"],
    ),
    "BPIC14": ("BPIC14_part.xes.gz", ["lifecycle:transition", "Assignment Group"]),
    "BPIC15_2": ("BPIC15_2.xes.gz", ["org:resource", "monitoringResource", "case:parts"]),
    "BPIC17_W": ("BPIC17_W_filtered.xes.gz", ["lifecycle:transition", "org:resource"]),
    "Billing": (
        "Hospital_Billing.csv.gz",
        ["resource", "state", "casetype", "speciality", "closecode"],
    ),
    "RoadTraffic": (
        "Road_Traffic_Fines.xes.gz",
        [
            "amount",
            "article",
            "dismissal",
            "notificationType",
            "org:resource",
            "points",
            "totalPaymentAmount",
        ],
    ),
    "Helpdesk": (
        "Helpdesk.xes.gz",
        ["org:resource", "product", "seriousness_2", "service_level", "workgroup"],
    ),
    "Payments": (
        "BPIC20_RequestForPayment.xes.gz",
        ["org:role", "case:OrganizationalEntity", "case:RequestedAmount"],
    ),
    "Sepsis": ("Sepsis.xes.gz", ["org:group", "Age", "CRP", "LacticAcid", "Leucocytes"]),
}
"""Each log's file, and the attributes that casecast and its rivals are given."""


@dataclass(frozen=True)
class Trial:
    export: pl.DataFrame
    attributes: list[str]
    as_of: datetime
    truth: pl.DataFrame
    """For each `case`: the `row` of its last event, its `next` activity, and the days `left`."""

    @property
    def finished(self) -> pl.Series:
        return self.truth.filter(pl.col("next").is_null())["case"]

    def given(self, told: bool) -> tuple[pl.DataFrame, dict[str, Any]]:
        """The log and the settings for `fit`. If `told`, a closing event marks finished cases."""
        of_cases = [name for name in self.attributes if name.startswith("case:")]
        of_events = [name for name in self.attributes if name not in of_cases]
        settings = {"attributes": of_events, "case_attributes": of_cases}
        if not told:
            return self.export, settings
        lasts = self.export.unique(CASE, keep="last")
        closings = lasts.filter(pl.col(CASE).is_in(self.finished.implode()))
        events = pl.concat([self.export, closings.with_columns(pl.lit(CLOSED).alias(ACTIVITY))])
        return events.sort(CASE, maintain_order=True), settings | {"end_activities": [CLOSED]}

    def scored(self, forecast: pl.DataFrame) -> pl.DataFrame:
        """The running cases that went on. An ending gives way to the second choice."""
        ends = pl.col("next_activity").is_in([END, CLOSED])
        return (
            self.truth.drop_nulls("next")
            .join(forecast.filter("running"), on="case", maintain_order="left")
            .with_columns(step=pl.when(ends).then("next_activity_2").otherwise("next_activity"))
        )


def trials(log: str) -> Iterator[Trial]:
    file, attributes = LOGS[log]
    events = casecast.read_log(Path(os.environ["CASECAST_LOGS"], file))
    events = events.select(CASE, ACTIVITY, TIME, OFFSET, *attributes)
    for share in SHARES:
        as_of = events[TIME].sort()[int(share * events.height)]
        known = with_future(events).filter(pl.col(TIME) <= as_of).with_row_index("row")
        left = pl.col("end_day") - as_of.timestamp() / DAY
        truth = known.unique(CASE, keep="last", maintain_order=True)
        truth = truth.select("row", "next", left=left, case=CASE)
        yield Trial(events.filter(pl.col(TIME) <= as_of), attributes, as_of, truth)


def with_future(events: pl.DataFrame) -> pl.DataFrame:
    """Add each event's `day`, its `next` activity, and the days of that and of the case's end."""
    day = pl.col("day")
    return events.with_columns(day=pl.col(TIME).dt.epoch("ms") / 1000 / DAY).with_columns(
        next=pl.col(ACTIVITY).shift(-1).over(CASE),
        next_day=day.shift(-1).over(CASE),
        end_day=day.max().over(CASE),
    )


def errors(scored: pl.DataFrame, steps: Any, days: Any) -> tuple[float, float]:
    """The accuracy of the next activity in percent, and the remaining time's error in days."""
    right = np.asarray(steps) == scored["next"].to_numpy()
    return 100 * right.mean(), np.abs(np.asarray(days) - scored["left"].to_numpy()).mean()
