"""The paper's logs as its preset reads them, and the first fold of each."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from benchmarks.harness import Setup

if TYPE_CHECKING:
    from casecast.features.selection import Attributes
    from casecast.features.tensors import Tensors
    from casecast.snapshots.splits import Fold

ROOT = Path(__file__).parents[1]
PRESET = ROOT / "workflow" / "presets" / "paper.yaml"
DEMO = ROOT / "resources" / "demo.xes.gz"
PROTOCOL = "table6"

Entry = dict[str, Any]
"""A log's settings."""


def preset() -> dict[str, Any]:
    return yaml.safe_load(PRESET.read_text())


def paper_logs(setup: Setup) -> dict[str, Entry]:
    if setup.tiny:
        return {"demo": {"name": "demo", "path": str(DEMO)}}
    entries = {log["name"]: log for log in preset()["logs"]}
    chosen = setup.chosen({name: entries[name] for name in ("BPIC13", "BPIC12")})
    return {name: log | {"path": str(setup.folder / log["path"])} for name, log in chosen.items()}


def first_fold(entry: Entry) -> tuple["Fold", "Attributes"]:
    import polars as pl

    from casecast.features.selection import Attributes, select_attributes
    from casecast.logs.read import read_log
    from casecast.settings import ATTRIBUTE_THRESHOLD, Log, Splitting
    from casecast.snapshots.snapshot import Snapshot
    from casecast.snapshots.splits import Fold, split_cases

    log = Log(**entry)
    events = read_log(entry["path"], log).events
    prefixes = split_cases(events, pl.Series(dtype=pl.String), Splitting(protocol=PROTOCOL), 0)
    attributes = Attributes.of(
        select_attributes(Snapshot.of(events, log), log, ATTRIBUTE_THRESHOLD)
    )
    return Fold.of(events, prefixes), attributes


def encode(fold: "Fold", attributes: "Attributes", name: str, clustering: Any = None) -> "Tensors":
    from casecast.features.encoding import fit_encoder
    from casecast.features.feature_sets import FeatureSet
    from casecast.features.tensors import build_tensors
    from casecast.snapshots.targets import Targets

    train, clusters = fold.part("train"), clustering.clusters if clustering else None
    encoder = fit_encoder(train, FeatureSet.parse(name), attributes, clusters)
    return build_tensors(fold, encoder, Targets.next_activity(train), clustering)
