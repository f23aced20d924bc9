"""The learners. Each module beside `base` holds one, and its name is the one that users type."""

import importlib
import pkgutil
from typing import Any

from casecast.errors import CasecastError

NAMES = sorted({module.name for module in pkgutil.iter_modules(__path__)} - {"base"})


def find_learner(name: str) -> Any:
    """The subclass of `Predictor` that the learner's module defines."""
    if name not in NAMES:
        raise CasecastError(f"There is no learner {name!r}. Choose from {', '.join(NAMES)}.")
    module = importlib.import_module(f"{__name__}.{name}")
    subclasses = importlib.import_module(f"{__name__}.base").Predictor.__subclasses__()
    return next(kind for kind in subclasses if kind.__module__ == module.__name__)
