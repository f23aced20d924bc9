"""`casecast backtest`, its files, and what its page advises."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casecast

SUE = "=<script>alert('Sue')</script> $x$"


def command(*words):
    casecast = [sys.executable, "-c", "from casecast.cli import main; main()", "backtest"]
    return subprocess.run([*casecast, *words], capture_output=True, text=True)


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """Simulated bills. Their kind tells the next step, and a coin the one after it."""
    random, rows = np.random.default_rng(0), []
    for case in range(1200):
        kind, start = (
            random.choice(["a", "b"]),
            datetime(2024, 1, 1, tzinfo=UTC) + timedelta(case / 4),
        )
        steps = ["Bill", f"Check {kind}", random.choice(["Pay", SUE]), "Close"]
        days = np.cumsum([0, 20, 0.01, 0.01]) * random.uniform(0.9, 1.1)
        rows += [(case, s, start + timedelta(d), kind) for s, d in zip(steps, days, strict=True)]
    path = tmp_path_factory.mktemp("backtest") / "bills.csv"
    pl.DataFrame(rows, ["case", "activity", "time", "kind"], orient="row").write_csv(path)
    return path


@pytest.fixture(scope="module")
def folder(log):
    flags = ["--learner", "boosting", "--case-attributes", "kind", "--outcomes", SUE]
    done = command(log, "-o", log.with_name("found"), *flags)
    assert done.returncode == 0, done.stderr
    assert "Next activity: accuracy" in done.stdout
    return log.with_name("found")


def advice(page):
    rows = page.locator("table.verdicts tbody tr").all()
    return {row.locator("code").inner_text(): row.locator("mark").inner_text() for row in rows}


def test_the_command_writes_the_scores_of_the_python_call(log, folder):
    scores = casecast.backtest(log, learner="boosting", case_attributes="kind", outcomes=SUE)
    written = pl.read_csv(folder / "scores.csv", try_parse_dates=True)
    assert_frame_equal(
        written["model", "baseline", "prefixes"], scores["model", "baseline", "prefixes"]
    )
    assert written["figure"][-1] == f"'{SUE} still occurs: AUC"
    assert (
        pl.read_parquet(folder / "forecasts.parquet")["as_of"]
        .unique()
        .sort()
        .equals(scores["as_of"].unique().sort())
    )


def test_the_page_trusts_what_can_be_known_and_not_a_coin(folder, visit):
    page = visit(folder / "backtest.html")
    found = advice(page)
    assert found["running"] == found["next_activity"] == found["remaining_days"] == "Trust it"
    assert found[f"chance_{SUE}"] == "Do not trust it"
    assert page.locator("#time figure svg").count() == 5
    assert page.locator("#calibration figure svg").count() == 3


def test_the_page_fits_a_phone(folder, visit):
    page = visit(folder / "backtest.html", width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_few_forecasts_earn_no_verdict(log, tmp_path, visit):
    few = pl.read_csv(log).filter(pl.col("case") % 20 == 0)
    few.write_csv(tmp_path / "few.csv")
    assert command(tmp_path / "few.csv", "-o", tmp_path, "--learner", "ngram").returncode == 0
    assert set(advice(visit(tmp_path / "backtest.html")).values()) == {"Cannot tell"}


def test_a_backtest_replaces_an_earlier_one_and_nothing_else(log, tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    done = command(log, "-o", tmp_path, "--learner", "rule")
    assert (done.returncode, done.stderr[:32]) == (1, "Error: The results would replace")
    assert (tmp_path / "scores.csv").read_text() == "mine"
    again = [command(log, "-o", tmp_path / "new", "--learner", "rule") for _ in range(2)]
    assert [done.returncode for done in again] == [0, 0]
