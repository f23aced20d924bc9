"""The examples of the README and the tutorial, run as a reader would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Python blocks, and the lines of shell blocks that call casecast."""
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            yield [sys.executable, "-c", code]
        else:
            yield from (["bash", "-c", line] for line in re.findall("^casecast .*", code, re.M))


@pytest.mark.parametrize(
    ("page", "products"),
    [
        ("README.md", ["model/model.json", "forecast.csv"]),
        ("docs/tutorial.md", ["forecast.csv", "in-june.parquet", "results/report.html"]),
        ("docs/backtests.md", ["backtest/backtest.html"]),
    ],
)
def test_the_examples_run(page, products, tmp_path):
    (tmp_path / "resources").symlink_to(ROOT / "resources")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    for command in examples(ROOT / page):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
    assert [name for name in products if not (tmp_path / name).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
