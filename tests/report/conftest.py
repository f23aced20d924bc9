import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from casecast.evaluation.profiles import cluster_profiles
from casecast.evaluation.runs import Run, score_run
from casecast.features.clustering import fit_clusters
from casecast.features.feature_sets import FeatureSet
from casecast.features.selection import Attributes, select_attributes
from casecast.logs.schema import ACTIVITY, CASE, END, OFFSET, TIME
from casecast.report.page import write_report
from casecast.report.results import LogResults
from casecast.settings import Log, Selection, Study
from casecast.snapshots.snapshot import Snapshot
from casecast.snapshots.splits import Fold, split_cases
from casecast.vocabulary import Vocabulary

SKILLS = {"ngram": 0.5, "None": 0.6, "Clust20": 0.7, "Raw": 0.8}
NO_CASES = pl.Series([], dtype=pl.String)
RECORD = {"versions": {"casecast": "1.2.3"}, "checksums": {"orders": "c0ffee" * 10}}


@dataclass(frozen=True)
class Report:
    folder: Path
    runs: pl.DataFrame

    @property
    def path(self):
        return self.folder / "report.html"


def made_up_events(activities, attribute, cases, timed):
    """Cases that step on by one activity or two, as the attribute says."""
    random = np.random.default_rng(0)
    rows = []
    for case in range(cases):
        place = int(random.integers(max(1, len(activities) - 5)))
        for step in range(int(random.integers(5, 9))):
            stride = int(random.integers(1, 3))
            time = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=case, hours=step)
            activity = activities[place % len(activities)]
            rows.append((str(case), activity, time if timed else None, 0, f"{attribute} {stride}"))
            place += stride
    types = {CASE: pl.String, ACTIVITY: pl.String, TIME: pl.Datetime("us", "UTC"), OFFSET: pl.Int32}
    events = pl.DataFrame(rows, types | {attribute or "unused": pl.String}, orient="row")
    return events.drop("unused", strict=False)


def made_up_fit(fold, skill, place):
    """A model that knows this share of the answers. The later its place, the more it costs."""
    classes = [*Vocabulary.of(fold.events[ACTIVITY]).values, END]
    answers = Vocabulary(classes).codes(fold.part("test").prefixes.filter("scored")["next"])
    random = np.random.default_rng([len(answers), round(100 * skill)])
    guesses = np.where(random.random(len(answers)) < skill, answers, answers - 1)
    probabilities = 0.5 * (np.eye(len(classes))[guesses] + 1 / len(classes))
    seconds = 2.0**place * (1 + (1 - skill) * random.random())
    return Run(classes, probabilities, skill, 10 * 2**place, seconds, seconds / 20, 0.0, "cpu")


def made_up_results(name, events, study, skills, folder):
    table = select_attributes(Snapshot.of(events), Selection(), 0.04)
    attributes = Attributes.of(table)
    folds = [
        Fold.of(events, split_cases(events, NO_CASES, study, fold)) for fold in range(study.folds)
    ]
    rows, paths = [], {}
    for place, (variant, skill) in enumerate(skills.items()):
        model, features = ("ngram", "None") if variant == "ngram" else ("gru", variant)
        for number, fold in enumerate(folds):
            fit = made_up_fit(fold, skill, place)
            predictions, figures = score_run(fold, fit)
            path = folder / f"{name}-{variant}-{number}.parquet"
            predictions.write_parquet(path)
            paths.setdefault((model, features), []).append(path)
            costs = {key: value for key, value in vars(fit).items() if np.isscalar(value)}
            key = {"log": name, "model": model, "features": features, "fold": number}
            rows.append(key | figures | costs)
    clusters = fit_clusters(
        folds[0].part("train"), attributes, FeatureSet.parse("Clust20"), 0
    ).clusters
    worth = pl.DataFrame({"attribute": attributes.usable}, {"attribute": pl.String})
    return rows, LogResults(
        name,
        events,
        notes=[],
        attributes=table,
        running=NO_CASES,
        predictions=paths,
        worth=worth.with_columns(worth=0.2, low=0.1, high=0.3, features=pl.lit("Raw")),
        profiles=cluster_profiles(folds[0], clusters, "Clust20") if "Clust20" in skills else None,
    )


@pytest.fixture(scope="session")
def make_report(tmp_path_factory):
    """Write the report of a made-up study, in which each model is as accurate as `skills` says."""

    def make(
        skills=SKILLS, logs=("orders",), activities="ABCDE", attribute="route", cases=150,
        timed=True, **settings,
    ):  # fmt: skip
        folder = tmp_path_factory.mktemp("report")
        place = {"path": "/home/private/log.csv", "url": "https://private.invalid/log.csv"}
        study = Study(logs=[Log(name=name, **place) for name in logs], **settings)
        events = made_up_events(activities, attribute, cases, timed)
        found = [made_up_results(name, events, study, skills, folder) for name in logs]
        runs = pl.DataFrame([row for rows, _ in found for row in rows])
        write_report(study, runs, [results for _, results in found], RECORD, folder)
        return Report(folder, runs)

    return make


@pytest.fixture(scope="session")
def demo_report(tmp_path_factory):
    """The report of a real, short run of the workflow on the simulated demo log."""
    folder = tmp_path_factory.mktemp("demo")
    settings = {
        "logs": [
            {"name": "demo", "path": str(Path(__file__).parents[2] / "resources/demo.xes.gz")}
        ],
        "features": ["None", "Clust20", "Raw"],
        "folds": 2,
        "training": {"epochs": 2, "hidden": 16, "validations": 2},
        "device": "cpu",
    }
    (folder / "study.json").write_text(json.dumps(settings))
    casecast = [sys.executable, "-c", "from casecast.cli import main; main()"]
    subprocess.run([*casecast, "run", "--configfile", "study.json"], cwd=folder, check=True)
    return Report(folder / "results", pl.read_csv(folder / "results/runs.csv"))


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Open a report. Any console message, dialog or request for another file fails the test."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda asked: asked.is_navigation_request() or faults.append(asked.url))

    def open_report(path, width=1280):
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(path.as_uri())
        page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
        return page

    yield open_report
    page.close()
    assert faults == []
