import platform
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from casecast import __version__
from casecast.files import write_json
from casecast.pipeline.steps.tables import read_parquet

PACKAGES = "jax jaxlib flax optax numpy polars scipy lightgbm pm4py pyclustering"


def run(runs: Path, provenance: Path, settings: dict[str, Any], checksums: dict[str, str]) -> None:
    versions = {"casecast": __version__, "python": platform.python_version()} | {
        name: installed.version
        for name in PACKAGES.split()
        for installed in distributions(name=name)
    }
    devices = read_parquet(runs)["device"].unique().sort().to_list()
    write_json(
        provenance,
        {"settings": settings, "versions": versions, "devices": devices, "checksums": checksums},
    )
