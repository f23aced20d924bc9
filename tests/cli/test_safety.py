"""What the commands must not lose, drop or pass on to a terminal."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

FORMAT_1 = Path(__file__).parents[1] / "forecast" / "format-1"


@pytest.fixture
def casecast(tmp_path):
    def run(*words, **environment):
        command = [sys.executable, "-c", "from casecast.cli import main; main()", *words]
        return subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        )

    return run


def test_no_spelling_of_the_output_replaces_the_log(casecast, tmp_path):
    (tmp_path / "log.csv").write_bytes(content := (FORMAT_1 / "cases.csv").read_bytes())
    result = casecast("predict", FORMAT_1 / "Full", "log.csv", "-o", "nodir/../log.csv")
    assert "names the log itself" in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_predict_prints_the_time_and_takes_several_files(casecast):
    result = casecast("predict", FORMAT_1 / "Full", *[FORMAT_1 / "cases.csv"] * 2, "-o", "out.csv")
    assert "once that a later export has too" in result.stdout
    assert " running, as of 2024-" in result.stdout


def test_a_repeated_flag_is_never_dropped(casecast):
    result = casecast("inspect", FORMAT_1 / "cases.csv", "--timezone", "UTC", "--timezone=CET")
    assert result.returncode == 2
    assert "--timezone is given more than once" in result.stderr


def test_names_from_a_log_reach_any_console_as_plain_text(casecast, tmp_path):
    name = "\u627f\u8a8d\x1b[2J"
    rows = [
        f"{case},{activity},2024-01-{case // 4 + day + 1:02}\n"
        for case in range(80)
        for day, activity in enumerate(["A", "B", name if case % 2 else "C"])
    ]
    (tmp_path / "log.csv").write_text("case,activity,time\n" + "".join(rows), "utf-8")
    for words in (["inspect"], ["fit", "-o", "model", "--learner", "rule", "--outcomes", name]):
        result = casecast(*words, "log.csv", PYTHONIOENCODING="ascii")
        assert (result.returncode, result.stderr) == (0, "")
        assert r"\u627f\u8a8d\x1b[2J" in result.stdout
        assert "\x1b" not in result.stdout
