"""An edit reruns all that it affects and nothing else."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from outcome import differences

from casecast.settings import Log, Study, Training

RECORD = {"record_provenance", "write_report"}
TABLES = RECORD | {"collect_runs", "summarise_runs", "test_significance"}
MODEL = RECORD | {"fit_model", "measure_quality", "save_model", "forecast_running"}
NETWORKS = TABLES | {"train_model None", "train_model Clust3", "weigh_attributes"}
TRAINING = NETWORKS | MODEL
CLUSTERS = TABLES | {
    *("fit_clusters Clust3", "build_tensors Clust3", "train_model Clust3"),
    *("weigh_attributes", "profile_clusters"),
}
SELECTION = CLUSTERS | {"select_attributes", "run_ngram"}
FOLDS = NETWORKS | CLUSTERS | {"split_cases", "build_tensors None", "run_ngram"}
EVERYTHING = FOLDS | SELECTION | MODEL | {"read_log", "find_running"}


def elsewhere(jobs, place):
    """The same jobs for another log or fold."""
    return {" ".join([job.split()[0], place, *job.split()[1:]]) for job in jobs}


FOLD_JOBS = FOLDS - TABLES - {"weigh_attributes", "profile_clusters"}
OTHER_LOG = elsewhere(EVERYTHING - TABLES, "other")

STUDY_EDITS = {
    "logs": (lambda log: [log, log | {"name": "other"}], TABLES | OTHER_LOG),
    "log_folder": ("exports", RECORD),
    "only": (lambda log: [log["name"]], RECORD),
    "features": (
        ["None", "Clust3", "Both3"],
        TABLES | {"build_tensors Both3", "train_model Both3", "weigh_attributes"},
    ),
    "baselines": (["ngram", "boosting"], TABLES | {"run_boosting"}),
    "protocol": ("paper", FOLDS),
    "recipe": ("paper", TRAINING),
    "training": ({}, TRAINING),
    "split": ("temporal", FOLDS | {"select_fold_attributes"}),
    "folds": (2, FOLDS | elsewhere(FOLD_JOBS, "1")),
    "seed": (1, FOLDS | MODEL),
    "attribute_threshold": (0.5, SELECTION),
    "device": ("gpu", TRAINING),
    "results": ("new", EVERYTHING),
    "reader": ("pm4py", EVERYTHING),
    "clusterer": ("pyclustering", CLUSTERS),
}
LOG_EDITS = {
    "name": ("renamed", EVERYTHING),
    "path": ("other.csv", EVERYTHING),
    "url": ("http://localhost/log.csv", RECORD),
    "md5": ("0" * 32, RECORD),
    "case": ("activity", EVERYTHING),
    "activity": ("timestamp", EVERYTHING),
    "time": ("timestamp", EVERYTHING),
    "time_format": ("%F %T", EVERYTHING),
    "sorting": ("verdict", EVERYTHING),
    "milestones": (["timestamp"], EVERYTHING),
    "timezone": ("Europe/Amsterdam", EVERYTHING),
    "encoding": ("cp1252", EVERYTHING),
    "decimal": (",", EVERYTHING),
    "attributes": ([], SELECTION | MODEL),
    "exclude": (["verdict"], SELECTION | MODEL),
    "case_attributes": (["verdict"], SELECTION | MODEL),
    "end_activities": (["Close"], FOLDS | SELECTION | MODEL | {"find_running"}),
    "running": ({"verdict": "yes"}, FOLDS | SELECTION | MODEL | {"find_running"}),
    "outcomes": (["Refuse"], MODEL),
}
TRAINING_EDITS = {
    "cell": "lstm",
    "layers": 2,
    "hidden": 16,
    "epochs": 2,
    "batch_size": 64,
    "learning_rate": "1e-3",
    "weight_decay": 0.5,
    "dropout": 0.5,
    "attribute_dropout": 0.5,
    "validations": 2,
}


@pytest.mark.parametrize("name", Study.model_fields)
def test_a_setting_of_the_study_reruns_exactly_its_jobs(copy, name):
    value, expected = STUDY_EDITS[name]
    (copy.path / "exports").mkdir()
    shutil.copy(copy.log_file, copy.path / "exports")
    copy.settings[name] = value(copy.log) if callable(value) else value
    assert copy.plan() == expected


@pytest.mark.parametrize("name", Log.model_fields)
def test_a_setting_of_a_log_reruns_exactly_its_jobs(copy, name):
    value, expected = LOG_EDITS[name]
    (copy.path / "other.csv").write_text("another log")
    copy.log.update({name: value, "md5": "0" * 32} if name == "url" else {name: value})
    assert copy.plan() == expected


@pytest.mark.parametrize("name", Training.model_fields)
def test_a_hyperparameter_leaves_reading_clusters_and_tensors_alone(copy, name):
    copy.settings["training"][name] = TRAINING_EDITS[name]
    assert copy.plan() == TRAINING


def test_a_second_run_does_nothing(finished):
    before = finished.finished_jobs()
    assert finished.run().splitlines()[-2:] == finished.output.splitlines()[-2:]
    assert finished.finished_jobs() == before


def test_spelling_out_a_default_or_touching_the_log_reruns_nothing(copy):
    copy.settings["seed"] = 0
    copy.log["exclude"] = []
    copy.log_file.touch()
    assert copy.plan() == set()


def test_a_new_log_file_reruns_everything_even_if_it_is_older(copy):
    copy.write_log(seed=1)
    os.utime(copy.log_file, (0, 0))
    assert copy.plan() == EVERYTHING


def rules_to_rerun(copy, checkout):
    command = [sys.executable, "-m", "snakemake", "-s", checkout / "Snakefile", "--dry-run"]
    plan = subprocess.run(
        [*command, "--configfile", "study.json"], cwd=copy.path, capture_output=True, text=True
    )
    heads = [line.split() for line in plan.stdout.splitlines()]
    rules = {
        words[1][:-1]
        for words in heads
        if len(words) == 2 and words[0].endswith(("rule", "checkpoint"))
    }
    assert plan.returncode == 0, plan.stderr
    return rules - {"all"}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("features/xmeans.py", CLUSTERS | MODEL),
        ("learners/ngram.py", TABLES | {"run_ngram"}),
        ("learners/rule.py", MODEL - {"record_provenance"}),
        ("network/training.py", TRAINING),
        ("report/published.csv", {"write_report"}),
        ("__init__.py", MODEL),
    ],
)
def test_an_edit_of_the_code_reruns_the_steps_that_use_it(copy, checkout, file, expected):
    with (checkout / "workflow" / "casecast" / file).open("a") as source:
        source.write("EDITED = 1\n")
    assert rules_to_rerun(copy, checkout) == {job.split()[0] for job in expected}


def test_editing_comments_and_help_texts_reruns_nothing(copy, checkout):
    package = checkout / "workflow" / "casecast"
    for module in package.rglob("*.py"):
        module.write_text("# A comment.\n" + module.read_text().replace('."""', ', edited."""'))
    for template in package.rglob("*.html"):
        template.write_text("{# A comment. #}" + template.read_text())
    schema = package / "pipeline" / "planning" / "settings.schema.json"
    schema.write_text(schema.read_text().replace('"description": "', '"description": "Edited. '))
    assert rules_to_rerun(copy, checkout) == set()


def test_a_series_of_edits_ends_where_a_fresh_run_does(finished, fresh):
    final = dict(fresh.settings)
    fresh.write_log(seed=1)
    fresh.settings |= {"seed": 1, "features": ["Clust3"]}
    fresh.run()
    assert differences(fresh.results, finished.results)

    fresh.write_log(seed=0)
    fresh.run("--until", "build_tensors")
    fresh.settings["seed"] = 0
    fresh.run("--until", "train_model")
    # This fit was made without `None` beside it, and the fresh run's with it.
    fit = fresh.log_results / "fold-0" / "Clust3" / "run.json"
    made = fit.stat().st_mtime_ns
    fresh.settings = final
    fresh.run()
    assert fit.stat().st_mtime_ns == made
    assert differences(fresh.results, finished.results) == []


def test_no_event_after_a_temporal_folds_date_changes_its_fitted_files(fresh):
    fresh.settings |= {"split": "temporal", "features": ["Guided3", "Full"], "baselines": []}
    # The last third of the cases is tested, and the first of those starts early on 1 March.
    log = fresh.log_file.read_text("utf-8")
    changed = re.sub(r",\w+,2024-(?!0[12]|03-01 0)..-..( .*),.", r",Appeal,2024-04-01\1,q", log)
    fold, found = fresh.log_results / "fold-0", []
    for version in (log, changed):
        fresh.log_file.write_text(version, "utf-8")
        fresh.run("--until", "train_model")
        patterns = "attributes.parquet", "clusters/*.safetensors", "*/encoder.json", "*/network.*"
        paths = [
            path for pattern in (*patterns, "Full/predictions.*") for path in fold.glob(pattern)
        ]
        found.append({path.relative_to(fold).as_posix(): path.read_bytes() for path in paths})
    assert len(found[0]) == 7
    assert [name for name in found[0] if found[0][name] != found[1][name]] == [
        "Full/predictions.parquet"
    ]
