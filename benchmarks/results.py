"""The runs so far, kept in a file of JSON lines, and their medians."""

import json
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.harness import Row


class Results:
    def __init__(self, path: Path) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self._runs: list[dict[str, Any]] = [json.loads(line) for line in lines]

    def seconds_of(self, task: str) -> list[float]:
        """How long each run of a task took, start-up included."""
        return [run["seconds"] for run in self._runs if run["task"] == task]

    def add(
        self, task: str, seconds: float, part: str, log: str, device: str, rows: list[Row]
    ) -> None:
        run = {"task": task, "seconds": seconds, "part": part, "log": log, "device": device}
        self._runs.append(run | {"rows": rows})
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a") as file:
            print(json.dumps(self._runs[-1]), file=file)

    def table(self, part: str, device: str) -> str:
        """The median of each figure. A peer's ratio is its time over casecast's."""
        repeats: dict[tuple[str, str], dict[str, list[Row]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for run in self._runs:
            for row in run["rows"] if (run["part"], run["device"]) == (part, device) else []:
                repeats[run["log"], row["work"]][row["tool"]].append(row)
        lines = []
        for (log, _), tools in repeats.items():
            medians = {tool: _medians(rows) for tool, rows in tools.items()}
            for tool, line in medians.items():
                if tool != "casecast" and "casecast" in medians and "seconds" in line:
                    line["ratio"] = line["seconds"] / medians["casecast"]["seconds"]
                lines.append({"log": log} | line)
        return _markdown(lines) if lines else "Nothing was measured."


def _medians(rows: list[Row]) -> Row:
    return {
        name: value if isinstance(value, str) else median(row[name] for row in rows)
        for name, value in ({"work": "", "tool": ""} | rows[0]).items()
    } | {"runs": len(rows)}


def _markdown(lines: list[Row]) -> str:
    columns = list({name: None for line in lines for name in line})
    cells = [[_cell(name, line.get(name, "")) for name in columns] for line in lines]
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *cells])


def _cell(name: str, value: str | float) -> str:
    if isinstance(value, str):
        return value
    if name in ("accuracy", "overhead"):
        return f"{value:.1%}"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
