"""What `casecast run` writes and says. Every name in the study is awkward; see conftest.py."""

import hashlib
import http.server
import json
import re
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from polars.testing import assert_frame_equal

import casecast
from casecast.cli.study import read_study
from casecast.errors import CasecastError


def table(path):
    return pl.read_csv(path.read_bytes())


def test_runs_has_a_row_for_each_fit_on_the_same_prefixes(finished):
    runs = table(finished.results / "runs.csv")
    assert runs.select("model", "features").rows() == [
        ("gru", "None"),
        ("gru", "Clust3"),
        ("ngram", "None"),
    ]
    assert runs["n_test"].n_unique() == 1
    assert set(runs["log"]) == {finished.log["name"]}


def test_the_run_shows_time_left_and_ends_with_the_result_and_the_report(finished):
    *progress, headline, report = finished.output.splitlines()
    choice = table(finished.results / "summary.csv").filter("best_on_validation")["features"].item()
    runs = table(finished.results / "runs.csv").filter(model="gru", features=choice)
    assert progress[-1].endswith(" left")
    assert f"{runs['accuracy'].item():.1%} of the time with features {choice}" in headline
    assert report == f"Report: {finished.results / 'report.html'}"


def test_the_forecast_is_for_the_running_cases(finished):
    assert table(finished.log_results / "predictions.csv")["case"].sort().to_list() == [87, 88, 89]


def test_the_model_is_the_one_that_fit_gives(finished):
    saved = casecast.load(finished.log_results / "model")
    settings = {key: finished.settings[key] for key in ("training", "device")}
    fitted = casecast.fit(finished.log_file, case=finished.log["case"], **settings)
    assert saved.quality.height
    assert saved.manifest.features == fitted.manifest.features not in finished.settings["features"]
    assert_frame_equal(saved.quality, fitted.quality, rel_tol=1e-3)
    forecasts = (model.predict(finished.log_file) for model in (saved, fitted))
    assert_frame_equal(*(forecast.select(cs.float()) for forecast in forecasts), rel_tol=1e-3)


def test_the_manuals_learner_needs_only_its_own_file(fresh, checkout, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    code = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[-1]
    (checkout / "workflow" / "casecast" / "learners" / "commonest.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(checkout / "workflow"))
    fresh.settings |= {"features": ["None"], "baselines": ["commonest"]}
    fresh.run()
    runs = table(fresh.results / "runs.csv").filter(model="commonest")
    assert runs["accuracy"].item() == pytest.approx(0.4, abs=0.03)

    program = f"""
import casecast
casecast.fit({fresh.log_file.name!r}, case={fresh.log["case"]!r}, learner="commonest").save("m")
print(*casecast.load("m").predict({fresh.log_file.name!r}).filter("running")["next_activity"].unique())
"""
    said = subprocess.check_output([sys.executable, "-c", program], cwd=fresh.path, text=True)
    assert said == "Check\n"


def test_provenance_records_settings_versions_device_and_checksums(finished):
    record = json.loads((finished.results / "provenance.json").read_text("utf-8"))
    checksum = hashlib.sha256(finished.log_file.read_bytes()).hexdigest()
    assert record["checksums"] == {finished.log["name"]: f"sha256:{checksum}"}
    assert record["versions"]["polars"] == pl.__version__
    assert record["settings"]["training"]["hidden"] == 8
    assert record["devices"] == ["cpu"]


def test_every_job_has_a_log_and_a_benchmark(finished):
    benchmarks = finished.finished_jobs()
    assert len(benchmarks) == len(finished.plan("--forceall"))
    assert all(path.with_suffix(".log").exists() for path in benchmarks)


def test_dense_tensors_are_written_on_request(fresh):
    fresh.settings["results"] = "results"
    dense = fresh.path / "results" / fresh.log["name"] / "fold-0" / "None" / "dense.npz"
    fresh.run(str(dense.relative_to(fresh.path)))
    arrays = np.load(dense)
    assert (arrays["test_inputs"].sum(axis=(1, 2)) == arrays["test_lengths"]).all()


def test_a_log_named_on_the_command_line_replaces_the_studys(fresh):
    fresh.run("--case", fresh.log["case"], fresh.log_file.name, "--until", "read_log")
    (events,) = fresh.results.glob("*/events.parquet")
    assert events.parent.name == fresh.log_file.stem.replace("{d}", "_d_")


def test_two_logs_of_one_file_name_are_refused_with_the_fix():
    with pytest.raises(CasecastError, match=r"2023/log\.csv and 2024/Log\.xes .* Rename one"):
        read_study(None, [], ["2023/log.csv", "2024/Log.xes"], {})


def test_a_log_named_like_a_folder_of_the_study_gets_a_folder_of_its_own():
    settings, _ = read_study(None, [], ["jobs.csv"], {})
    assert [log["name"] for log in settings["logs"]] == ["jobs-log"]


def test_a_wrong_setting_stops_the_run_before_any_job(fresh):
    fresh.settings["flods"] = 2
    assert "`flods`: no such setting; did you mean `folds`?" in fresh.run(status=1)
    assert not fresh.results.exists()


def test_a_results_folder_of_other_work_is_left_alone(fresh):
    figure = fresh.results / "figures" / "mine.svg"
    figure.parent.mkdir(parents=True)
    figure.write_text("mine")
    assert "figures is not from a run of casecast" in fresh.run(status=1)
    assert figure.read_text() == "mine"


def test_an_unreadable_log_stops_the_run_with_its_cause_before_any_fit(fresh):
    (fresh.path / "cut.xes").write_text("<log><trace><event>")
    fresh.settings["logs"].append({"name": "cut", "path": "cut.xes"})
    output = fresh.run("--cores", "1", status=1)
    assert "cut.xes" in output
    assert not list(fresh.results.glob("*/fold-0/*.parquet"))


def test_asking_for_a_gpu_where_there_is_none_is_an_error(fresh, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    fresh.settings["device"] = "gpu"
    assert "`device: gpu` was asked for" in fresh.run(status=1)
    assert not fresh.finished_jobs()


def test_a_missing_log_is_downloaded_and_its_checksum_verified(fresh):
    served = fresh.path / "served"
    served.mkdir()
    content = fresh.log_file.rename(served / "export.csv").read_bytes()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        del fresh.log["path"]
        fresh.log |= {"url": f"http://127.0.0.1:{server.server_port}/export.csv", "md5": "0" * 32}
        assert "md5" in fresh.run("--until", "read_log", status=1).lower()
        assert not (fresh.log_results / "download" / "export.csv").exists()

        fresh.log["md5"] = hashlib.md5(content).hexdigest()
        fresh.run("--until", "read_log")
        server.shutdown()
    assert (fresh.log_results / "events.parquet").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux only")
def test_what_is_imported_before_forking_starts_no_thread():
    program = """
import os
from casecast.pipeline.jobs import fork_server
fork_server.preload()
print(len(os.listdir("/proc/self/task")))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "1"
