"""Findings as one HTML page that needs nothing else: no script, and nothing fetched."""

from datetime import UTC, datetime
from pathlib import Path

import jinja2

from engine.evaluation.plots import svg_of
from engine.evaluation.tables import Findings, Plot
from engine.evaluation.text import INTERVALS, cell_parts


def report_page(findings: Findings) -> str:
    source = Path(__file__).with_name("report.html.jinja").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return template.render(
        findings=findings, now=datetime.now(UTC), intervals=INTERVALS, Plot=Plot, cell_parts=cell_parts, svg_of=svg_of
    )
