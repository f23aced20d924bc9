"""What a study found, less its timings. As a script, it fails if two results folders differ."""

import sys
from pathlib import Path

import polars as pl


def outcome(results):
    runs = pl.read_csv((results / "runs.csv").read_bytes()).select(pl.exclude("^.*_seconds$"))
    found = {"runs.csv": runs.to_dicts()}
    for row in runs.iter_rows(named=True):
        model = row["features"] if row["model"] in ("gru", "lstm") else row["model"]
        name = f"{row['log']}/fold-{row['fold']}/{model}/predictions.parquet"
        found[name] = pl.read_parquet((results / name).read_bytes()).to_dicts()
    for log in runs["log"].unique():
        for name in (f"{log}/attributes.csv", f"{log}/quality.json", f"{log}/predictions.csv"):
            found[name] = (results / name).read_text("utf-8")
    return found


def differences(first, second):
    one, other = outcome(first), outcome(second)
    return sorted(name for name in one | other if one.get(name) != other.get(name))


if __name__ == "__main__":
    if names := differences(*map(Path, sys.argv[1:])):
        sys.exit(f"The results differ in {', '.join(names)}")
