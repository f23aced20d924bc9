"""The quality of forecasts on the temporal split, as means over its folds.

CASECAST_LOGS=/data/logs python -m benchmarks.forecasts BPIC12 BPIC13 Helpdesk Sepsis
"""

import os
import sys
from pathlib import Path

import polars as pl
import yaml

from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes, select_attributes
from casecast.forecast.fitting import fit_forecaster
from casecast.forecast.quality import assess
from casecast.logs.read import read_log
from casecast.settings import Log, Study
from casecast.snapshots.running import fit_end_rule, running_cases
from casecast.snapshots.splits import Fold, split_cases

STUDY = Path(__file__).parent / "studies" / "six-logs.yaml"


def measure(log: Log, study: Study) -> pl.DataFrame:
    events = read_log(Path(os.environ["CASECAST_LOGS"], log.path), log).events
    attributes = Attributes.of(select_attributes(events, log, study.attribute_threshold))
    running = running_cases(events, fit_end_rule(events, log.end_activities))
    figures = []
    for number in range(study.folds):
        fold = Fold.of(events, split_cases(events, running, study, number))
        forecaster = fit_forecaster(fold, attributes, FeatureSet.parse("Full"), log.outcomes, study)
        figures += [figure.model_dump() for figure in assess(forecaster, fold, study.seed)]
    return (
        pl.DataFrame(figures)
        .group_by("figure", maintain_order=True)
        .agg(pl.mean("model", "baseline").round(4), pl.sum("prefixes"), folds=pl.len())
    )


if __name__ == "__main__":
    temporal = Study(**yaml.safe_load(STUDY.read_text()), split="temporal")
    logs = {log.name: log for log in temporal.logs}
    pl.Config(tbl_formatting="MARKDOWN", fmt_str_lengths=80, tbl_hide_column_data_types=True)
    for name in sys.argv[1:] or logs:
        print(name, measure(logs[name], temporal), sep="\n", flush=True)
