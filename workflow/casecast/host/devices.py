"""Settling `device` before any job starts, since it chooses the conda environment."""

import os
import shutil
import subprocess
from functools import cache
from importlib.util import find_spec

from casecast.errors import CasecastError


@cache
def settle_device(asked: str, *, on_cluster: bool, use_conda: bool) -> str:
    """Return "cpu" or "gpu". A cluster's nodes are out of sight, so there `auto` means the CPU."""
    if asked == "cpu" or on_cluster:
        return "gpu" if asked == "gpu" else "cpu"
    if not _has_gpu():
        fault = "nvidia-smi lists no GPU on this machine. Set `device: cpu`"
    elif not use_conda and not find_spec("jax_plugins"):
        fault = "JAX here is built for the CPU. Add --use-conda, or install the extra `cuda`"
    else:
        return "gpu"
    if asked == "gpu":
        raise CasecastError(f"`device: gpu` was asked for, but {fault}.")
    return "cpu"


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    listing = subprocess.run(["nvidia-smi", "--list-gpus"], capture_output=True, text=True)
    return listing.stdout.startswith("GPU")
