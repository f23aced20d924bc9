import subprocess
import sys
from pathlib import Path

import pytest

from casecast import cli
from casecast.logs.event_log import EventLog

ROOT = Path(__file__).parents[2]
REFUSED = ROOT / "tests" / "logs" / "inputs" / "refused"


@pytest.fixture
def inspect(monkeypatch, capsys):
    def inspect(*arguments):
        monkeypatch.setenv("COLUMNS", "200")
        monkeypatch.setattr(sys, "argv", ["casecast", "inspect", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        return exit_.value.code, " ".join("".join(capsys.readouterr()).split())

    return inspect


def test_it_shows_what_was_read_and_how_to_change_it(inspect, tmp_path):
    flags = ["--exclude", "weather", "--end-activities", "Close claim"]
    code, output = inspect(ROOT / "resources/demo.xes.gz", *flags, "--save", tmp_path / "e.parquet")
    assert code == 0
    assert "5,866 events in 800 cases, with 12 activities" in output
    assert "activity concept:name Register claim --activity" in output
    assert "weather text 3 no Listed in `exclude`." in output
    assert (
        "52 of 800 cases as of 2024-09-27 08:58: those that have completed none of 'Close claim'"
        in output
    )
    assert EventLog.load(tmp_path / "e.parquet").events.height == 5866


@pytest.mark.parametrize("path", sorted(REFUSED.iterdir()), ids=lambda path: path.name)
def test_a_refused_log_gives_one_message_and_no_file(inspect, tmp_path, path):
    code, output = inspect(path, "--save", tmp_path / "events.parquet")
    assert code == 1
    assert output.startswith(f"Error: Cannot read {path}.")
    assert list(tmp_path.iterdir()) == []


def test_the_flag_that_a_message_names_settles_it(inspect):
    _, output = inspect(REFUSED / "day-or-month.csv", "--time-format", "%d/%m/%Y %H:%M")
    assert "01 March 2024" in output


def test_a_logs_text_cannot_steer_the_terminal(inspect, tmp_path):
    (tmp_path / "log.csv").write_text("case,activity,[/bold]\n\x1b[2J,[red]A,x\n")
    _, output = inspect(tmp_path / "log.csv")
    assert "\x1b" not in output
    assert "[red]A" in output
    assert "[/bold]" in output


def test_the_log_is_never_saved_over(inspect, tmp_path):
    path = tmp_path / "log.parquet"
    path.write_text("case,activity\n1,A\n")
    assert inspect(path, "--save", path)[0] == 1
    assert path.read_text() == "case,activity\n1,A\n"


def test_the_command_line_starts_without_the_heavy_libraries():
    script = "import sys, casecast.cli; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"polars", "numpy", "pydantic", "jax", "snakemake"} & set(imported)
