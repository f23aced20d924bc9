"""Settling `device` before any job starts, since it chooses the conda environment."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from casecast.errors import CasecastError


@dataclass(frozen=True)
class Placement:
    """Where training was asked to run, and how its jobs are run."""

    asked: str
    on_cluster: bool
    use_conda: bool

    @property
    def device(self) -> str:
        """A cluster's nodes are out of sight, so there `auto` means the CPU."""
        if self.asked != "auto":
            return self.asked
        return "cpu" if self.on_cluster or self._obstacle else "gpu"

    @property
    def gpus(self) -> int:
        """How many a fit takes."""
        return int(self.device == "gpu" and not self._obstacle)

    def check(self) -> None:
        if self.asked == "gpu" and self._obstacle:
            raise CasecastError(f"`device: gpu` was asked for, but {self._obstacle}.")

    @property
    def _obstacle(self) -> str | None:
        if self.on_cluster:
            return None
        if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
            return "CUDA_VISIBLE_DEVICES hides every GPU"
        if not _lists_gpu(shutil.which("nvidia-smi")):
            return "nvidia-smi finds no GPU on this machine. Set `device` to `auto` or `cpu`"
        if not self.use_conda and not find_spec("jax_plugins"):
            return "JAX here is built for the CPU. Add --use-conda, or install the extra `cuda`"
        return None


@cache
def _lists_gpu(nvidia_smi: str | None) -> bool:
    if not nvidia_smi:
        return False
    listing = subprocess.run([nvidia_smi, "--list-gpus"], capture_output=True)
    return listing.stdout.startswith(b"GPU")
