"""The report: one self-contained page, with its figures and main table also as files for papers."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from casecast.evaluation.resampling import RESAMPLES
from casecast.evaluation.significance import ALPHA, significance
from casecast.files import atomic
from casecast.logs.schema import END
from casecast.messages import counted
from casecast.report import process_map, wording
from casecast.report.chapters import chapter
from casecast.report.charts import COLOURS
from casecast.report.figures import paper_figures
from casecast.report.latex import summary_table
from casecast.report.results import LogResults
from casecast.settings import Study


def write_report(
    study: Study,
    runs: pl.DataFrame,
    logs: Sequence[LogResults],
    record: Mapping[str, Any],
    folder: Path,
) -> None:
    """Write report.html, summary.tex and figures/*.svg. `record` is provenance.json."""
    chapters = [chapter(log, runs, study) for log in logs]
    overview = paper_figures(runs)
    charts = [*overview.values(), *(chart for c in chapters for chart in c.charts.values())]
    page = _templates().get_template("report.html")
    texts = {f"figures/{chart.name}.svg": chart.svg for chart in charts} | {
        "summary.tex": summary_table({c.log.name: c.answer.scores for c in chapters}),
        "report.html": page.render(
            study=study,
            chapters=chapters,
            overview=overview,
            tests=significance(runs),
            devices=runs["device"].unique(maintain_order=True).to_list(),
            record=record,
        ),
    }
    for name, text in texts.items():
        with atomic(folder / name) as scratch:
            scratch.write_text(text, "utf-8")


def _templates() -> jinja2.Environment:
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
        "file_name": os.path.basename,
        "number": wording.number,
        "percent": wording.percent,
        "points": wording.points,
        "seconds": wording.seconds,
    }
    templates.globals |= {
        "ALPHA": ALPHA,
        "COLOURS": COLOURS,
        "END": END,
        "MISSING": wording.MISSING,
        "RESAMPLES": RESAMPLES,
        "SHADES": process_map.SHADES,
    }
    return templates
