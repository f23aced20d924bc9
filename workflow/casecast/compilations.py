"""Keeping what JAX compiles, for the next process that needs the same."""

import os
from pathlib import Path


def keep_compilations(folder: Path) -> None:
    """Call this before JAX is imported. A folder that the user chose for JAX is respected."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder.absolute()))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
