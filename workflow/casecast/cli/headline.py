"""What `casecast run` says when a study is done."""

import csv
from pathlib import Path

Row = dict[str, str]


def headline(results: Path) -> str:
    """A line for each log, and where the report is."""
    with (results / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    lines = [_line(row, rows) for row in rows if row["best_on_validation"] == "true"]
    return "\n".join([*lines, f"Report: {results / 'report.html'}"])


def _line(best: Row, rows: list[Row]) -> str:
    """The best network, beside the network without attributes and the baselines."""
    others = [
        f"{'no attributes' if row['model'] == best['model'] else row['model']} {_accuracy(row)}"
        for row in rows
        if row["log"] == best["log"]
        and row is not best
        and (row["model"] != best["model"] or row["features"] == "None")
    ]
    return (
        f"{best['log']}: the next activity is right {_accuracy(best)} of the time "
        f"with features {best['features']}" + (f" ({', '.join(others)})" if others else "")
    )


def _accuracy(row: Row) -> str:
    return f"{float(row['accuracy']):.1%}"
