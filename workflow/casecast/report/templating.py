"""Filling in a page's template. All that a log says is escaped."""

import os
from typing import Any

import jinja2

from casecast.logs.schema import END
from casecast.messages import counted
from casecast.report import wording
from casecast.report.charts import COLOURS


def _file_names(paths: str | list[str]) -> str:
    return ", ".join(map(os.path.basename, [paths] if isinstance(paths, str) else paths))


def render(template: str, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("casecast.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "counted": counted,
        "describe": wording.describe,
        "file_names": _file_names,
        "number": wording.number,
        "percent": wording.percent,
        "points": wording.points,
        "seconds": wording.seconds,
    }
    templates.globals |= {"COLOURS": COLOURS, "END": END, "MISSING": wording.MISSING}
    return templates.get_template(template).render(values)
