"""The report: one self-contained page, with its figures and main table also as files for papers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from casecast.evaluation.resampling import RESAMPLES
from casecast.evaluation.significance import ALPHA, significance
from casecast.files import atomic
from casecast.report import process_map
from casecast.report.chapters import chapter
from casecast.report.figures import paper_figures
from casecast.report.latex import summary_table
from casecast.report.results import LogResults
from casecast.report.templating import render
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
    texts = {f"figures/{chart.name}.svg": chart.svg for chart in charts} | {
        "summary.tex": summary_table({c.log.name: c.answer.scores for c in chapters}),
        "report.html": render(
            "report.html",
            study=study,
            chapters=chapters,
            overview=overview,
            tests=significance(runs),
            devices=runs["device"].unique(maintain_order=True).to_list(),
            record=record,
            ALPHA=ALPHA,
            RESAMPLES=RESAMPLES,
            SHADES=process_map.SHADES,
        ),
    }
    for name, text in texts.items():
        with atomic(folder / name) as scratch:
            scratch.write_text(text, "utf-8")
