"""All that the page says about one log."""

from dataclasses import dataclass
from datetime import datetime
from importlib.resources import files
from typing import Any

import polars as pl

from casecast.evaluation import breakdowns
from casecast.logs.schema import ACTIVITY, CASE, TIME
from casecast.report import figures
from casecast.report.answers import Answer, answer
from casecast.report.charts import Chart
from casecast.report.process_map import Flow, main_flow, process_map
from casecast.report.results import LogResults
from casecast.settings import Study


@dataclass(frozen=True)
class Statistics:
    """The paper's Table 4, and the time that the log spans."""

    cases: int
    activities: int
    events: int
    first: datetime | None
    last: datetime | None
    attributes: int
    values: int

    @classmethod
    def of(cls, log: LogResults) -> "Statistics":
        counts = pl.n_unique(CASE), pl.n_unique(ACTIVITY), pl.len()
        span = pl.min(TIME), pl.max(TIME).alias("last")
        selected = log.attributes.filter("selected").select(pl.len(), pl.sum("values"))
        return cls(*log.events.select(*counts, *span).row(0), *selected.row(0))


@dataclass(frozen=True)
class Chapter:
    log: LogResults
    answer: Answer
    statistics: Statistics
    published: dict[str, dict[str, Any]]
    """The paper's rows by feature set, where the study repeats the paper's experiment."""
    flow: Flow
    activities: pl.DataFrame
    confusions: pl.DataFrame
    charts: dict[str, Chart]

    @property
    def attributes(self) -> pl.DataFrame:
        """The selection with the feature sets that use each attribute, the used ones first."""
        used_by = (
            pl.when("selected")
            .then(pl.lit("all but None"))
            .when("case")
            .then(pl.lit("Full"))
            .when("usable")
            .then(pl.lit("Guided, Full"))
        )
        table = self.log.attributes.with_columns(used_by=used_by)
        return table.sort("selected", "usable", "case", descending=True, maintain_order=True)

    @property
    def has_attributes(self) -> bool:
        return self.attributes["used_by"].is_not_null().any()

    @property
    def telling_attribute(self) -> str | None:
        """The attribute that is worth most, if any is worth more than noise."""
        if self.log.worth is None:
            return None
        return next(iter(self.log.worth.filter(pl.col("low") > 0)["attribute"]), None)


def chapter(log: LogResults, runs: pl.DataFrame, study: Study) -> Chapter:
    found = answer(log, runs.filter(log=log.name), study.seed)
    predictions = log.predictions_of(found.chosen)
    activities = breakdowns.by_activity(predictions)
    # Feature sets of one family look alike in a chart, so the chosen one stands for its family.
    drawn = (s for s in found.landmarks if s == found.chosen or s.family != found.chosen.family)
    curves = {score: breakdowns.by_length(log.predictions_of(score)) for score in drawn}
    bands = breakdowns.calibration(predictions)
    flow = main_flow(log.events, log.running)
    return Chapter(
        log=log,
        answer=found,
        statistics=Statistics.of(log),
        published=_published(log.name, study),
        flow=flow,
        activities=activities,
        confusions=breakdowns.confusions(predictions),
        charts={
            "time": figures.accuracy_against_time(log.name, found.scores),
            "length": figures.accuracy_by_length(log.name, curves),
            "calibration": figures.calibration(log.name, found.chosen, bands),
            "map": process_map(log.name, flow, activities),
        },
    )


def _published(log: str, study: Study) -> dict[str, dict[str, Any]]:
    if (study.protocol, study.recipe, study.split) != ("table6", "paper", "folds"):
        return {}
    text = (files("casecast.report") / "published.csv").read_bytes()
    rows = pl.read_csv(text, comment_prefix="#").filter(log=log)
    return rows.rows_by_key("features", named=True, unique=True)
