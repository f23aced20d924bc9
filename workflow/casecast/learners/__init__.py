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
    base = importlib.import_module(f"{__name__}.base").Predictor
    for kind in vars(module).values():
        if isinstance(kind, type) and issubclass(kind, base) and kind.__module__ == module.__name__:
            return kind
    raise CasecastError(f"{module.__file__} defines no subclass of `Predictor`.")
