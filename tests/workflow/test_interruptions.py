"""Killed runs, rival runs and full disks."""

import os
import resource
import signal
import time

import psutil
import pytest
from outcome import differences


def job_logs(folder):
    return set(folder.results.glob("**/jobs/*.log"))


def wait_for(condition, process):
    while not (found := condition()):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)
    return found


def test_a_run_killed_in_every_stage_ends_the_same_and_repeats_nothing(finished, fresh):
    def stage(log):
        return log.name.split(".")[0]

    stages, killed, done = {stage(log) for log in job_logs(finished)}, set(), {}
    while killed != stages:
        # On one core, a job starts only when all before it have been recorded.
        process = fresh.start("--cores", "1")
        new = wait_for(
            lambda: [log for log in job_logs(fresh) if stage(log) not in killed], process
        )
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        killed.update(map(stage, new))
        last = max(job_logs(fresh), key=lambda log: log.stat().st_mtime_ns)
        jobs = fresh.finished_jobs()
        assert jobs.items() >= done.items()
        done = {path: moment for path, moment in jobs.items() if path != last.with_suffix(".tsv")}

    (fresh.log_results / ".partial-1-events.parquet").write_text("cut off")
    fresh.run()
    assert fresh.finished_jobs().items() >= done.items()
    assert differences(fresh.results, finished.results) == []
    assert not list(fresh.results.rglob(".partial-*"))


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_run_that_is_told_to_stop_says_so_and_blames_no_job(fresh, stop):
    # Tests that a shell runs in the background inherit a deafness to SIGINT.
    process = fresh.start(preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL))
    wait_for(lambda: job_logs(fresh), process)
    os.killpg(process.pid, stop)
    output, _ = process.communicate()
    assert process.returncode == 1
    assert output.endswith("Error: The run was stopped. Run it again to finish it.\n")


def test_a_second_run_is_refused_and_no_job_outlives_the_first(copy):
    network = copy.log_results / "fold-0" / "None" / "network.safetensors"
    log = network.parents[1] / "jobs" / "train_model.None.log"
    log.unlink()
    first = copy.start("--forcerun", "train_model", "--cores", "2")
    wait_for(log.exists, first)
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        assert "Another run is writing to" in copy.run(status=1)
    finally:
        jobs = psutil.Process(first.pid).children()
        first.kill()
        first.wait()
        os.killpg(first.pid, signal.SIGCONT)
    first.communicate()  # Returns once the jobs, too, have let go of the pipe.
    assert jobs
    assert not network.exists()


def test_a_write_that_fails_half_way_leaves_no_result_and_names_the_cause(copy):
    report = copy.results / "report.html"
    half = report.stat().st_size // 2

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (half, half))

    output = copy.run("--forcerun", "write_report", status=1, preexec_fn=limit_file_size)
    assert "File too large" in output
    assert not report.exists()
    assert not list(copy.results.rglob(".partial-*"))
