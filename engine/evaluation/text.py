"""Findings as plain text and as JSON."""

import textwrap
from typing import Any

from engine.evaluation.tables import Cell, Estimate, Findings, Table

FORMAT_VERSION = 1
INTERVALS = "Brackets hold 95% intervals, from resampling speakers."
_NOTE_WIDTH = 110


def cell_parts(cell: Cell) -> tuple[str, str]:
    """The figure and its interval."""
    if not isinstance(cell, Estimate):
        return "" if cell is None else f"{cell:,}", ""
    return f"{cell.value:z.1f}", "" if cell.low is None else f"({cell.low:z.1f}, {cell.high:z.1f})"


def table_lines(table: Table) -> list[str]:
    names = [table.heading, *table.rows]
    columns = [[name.ljust(max(map(len, names))) for name in names]]
    for column in table.columns:
        parts = [cell_parts(row.get(column)) for row in table.rows.values()]
        widths = [max(map(len, each)) for each in zip(*parts, strict=True)]
        cells = [f"{value:>{widths[0]}}" + (f" {span:<{widths[1]}}" if widths[1] else "") for value, span in parts]
        width = max(len(column), len(cells[0]))
        columns.append([text.ljust(width) if widths[1] else text.rjust(width) for text in (column, *cells)])
    body = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    return [table.title.upper(), *textwrap.wrap(table.note, _NOTE_WIDTH), "", *body, ""]


def _json_cell(cell: Cell) -> Any:
    if not isinstance(cell, Estimate):
        return cell
    return {name: None if value is None else round(value, 3) for name, value in vars(cell).items()}


def as_json(findings: Findings) -> dict[str, Any]:
    tables = {
        table.key: {
            "title": table.title,
            "note": table.note,
            "rows": {name: {c: _json_cell(row.get(c)) for c in table.columns} for name, row in table.rows.items()},
        }
        for table in findings.tables
    }
    return {"format_version": FORMAT_VERSION, "manifest": findings.manifest, "model": findings.model, "tables": tables}
