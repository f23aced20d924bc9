"""One progress bar in place of Snakemake's account of every job."""

import logging
import re
import time
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from snakemake_interface_logger_plugins.common import LogEvent

# Roughly what a job costs, where most cost 1. Time left is reckoned in these units.
_EFFORT = {"measure_quality": 40, "write_report": 5, "all": 0}
_EFFORT |= dict.fromkeys(("train_model", "run_boosting", "fit_model"), 15)
_LINES_WITHOUT_A_TERMINAL = 10
# Snakemake has no event for a signal, only these words for SIGTERM and for Ctrl-C.
_SIGNALLED = ("Will exit after finishing", "Terminating processes on user request")
_STOPPED = "The run was stopped. Run it again to finish it."


class Watcher(logging.Filter):
    """Follows Snakemake's log, and lets through only what a user has to act on."""

    def __init__(self, verbose: bool) -> None:
        super().__init__()
        self.verbose = verbose
        self.started = self.stopped = False
        self.errors: list[str] = []
        self.failed_logs: dict[int, Path] = {}
        self.cluster_logs: list[str] = []
        self.rules: dict[int, str] = {}
        self.jobs = self.jobs_done = self.effort = self.effort_done = self.lines = 0
        self.began = time.monotonic()
        console = Console(stderr=True)
        columns = BarColumn(), TextColumn("{task.description}")
        hidden = verbose or not console.is_terminal
        self.bar = Progress(*columns, console=console, transient=True, disable=hidden)
        self.task = self.bar.add_task("Planning", total=None)

    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        match fields.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                self.started = True
            case LogEvent.RUN_INFO:
                self._plan({rule: n for rule, n in fields["stats"].items() if rule != "total"})
            case LogEvent.JOB_INFO:
                self.rules[fields["jobid"]] = fields["rule_name"]
            case LogEvent.JOB_FINISHED:
                self.failed_logs.pop(fields["job_id"], None)
                self._finish(self.rules[fields["job_id"]])
            case LogEvent.JOB_ERROR if fields["log"]:
                self.failed_logs[fields["jobid"]] = Path(fields["log"][0])
                self.cluster_logs += fields["log"][1:]
            case LogEvent.GROUP_ERROR:
                self.cluster_logs += fields["aux_logs"]
            case LogEvent.ERROR:
                self.errors.append(record.getMessage())
            case None if record.levelno == logging.WARNING:
                return True
            case None if str(record.msg).startswith("Creating conda environment"):
                return True
            case None if str(record.msg).startswith(_SIGNALLED):
                self.stopped = True
        return self.verbose

    def _plan(self, jobs: dict[str, int]) -> None:
        self.jobs = sum(jobs.values())
        self.effort = sum(_EFFORT.get(rule, 1) * count for rule, count in jobs.items())
        self.began = time.monotonic()
        self.bar.update(self.task, description=f"0 of {self.jobs} jobs", total=self.effort)
        self.bar.start()

    def _finish(self, rule: str) -> None:
        self.jobs_done += 1
        self.effort_done += _EFFORT.get(rule, 1)
        if not 0 < self.effort_done < self.effort:
            return
        share = self.effort_done / self.effort
        left = timedelta(seconds=round((time.monotonic() - self.began) * (1 / share - 1)))
        status = f"{self.jobs_done} of {self.jobs} jobs, about {left} left"
        self.bar.update(self.task, description=status, completed=self.effort_done)
        if self.bar.disable and int(share * _LINES_WITHOUT_A_TERMINAL) > self.lines:
            self.lines = int(share * _LINES_WITHOUT_A_TERMINAL)
            self.bar.console.print(status, highlight=False)

    def cause(self) -> str:
        """Why the run failed: what its jobs said or, where none failed, what Snakemake said."""
        if self.stopped:
            return _STOPPED  # The signal ends jobs too, which is no fault of theirs.
        said: dict[str, Path] = {}
        for log in self.failed_logs.values():
            if found := re.search(r"^Error: (.*)", _read(log), re.MULTILINE | re.DOTALL):
                said.setdefault(found[1].strip(), log)
        if said:
            return "\n".join(f"{message}\n(from {log})" for message, log in said.items())
        if self.cluster_logs:
            log = Path(self.cluster_logs[-1])
            lines = [line for line in _read(log).splitlines() if "error" in line.lower()]
            return "\n".join(["A cluster job failed.", *lines[:10], f"(from {log})"])
        if self.failed_logs:
            logs = ", ".join(map(str, self.failed_logs.values()))
            return f"A job ended without a message, as when memory, time or disk runs out: {logs}"
        # Where in the rules an error was raised is of no use to whoever runs them.
        errors = (re.sub(r"^WorkflowError.*:\n", "", error) for error in self.errors)
        return "\n".join(errors).strip() or _STOPPED


def _read(log: Path) -> str:
    return log.read_text("utf-8", "replace") if log.is_file() else ""
