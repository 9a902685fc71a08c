"""Findings as one HTML page that needs nothing else: no script, and nothing fetched."""

from collections.abc import Mapping
from datetime import UTC, datetime
from html import escape

from engine.evaluation.plots import figure_of
from engine.evaluation.tables import Cell, Findings, Plot, Table
from engine.evaluation.text import INTERVALS, cell_parts

_STYLE = """
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2129; --soft: #5a6472; --rule: #e0e4ea;
  --c0: #00797f; --c1: #c25e00; --c2: #6d4fc2; --c3: #4d5866; --c4: #8a7a00 }
@media screen and (prefers-color-scheme: dark) {
  :root { --page: #12161b; --card: #1b2129; --ink: #e8ecf1; --soft: #9aa5b3; --rule: #303945;
    --c0: #3cc5c9; --c1: #f5a54a; --c2: #ab93f2; --c3: #b4becb; --c4: #e0d560 } }
body { margin: 0 auto; padding: 32px 24px; max-width: 1240px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif }
h1 { margin: 0; font-size: 26px } h2 { margin: 0; font-size: 18px }
p { margin: 4px 0 12px; max-width: 110ch; color: var(--soft); overflow-wrap: anywhere }
nav { display: flex; flex-wrap: wrap; gap: 2px 18px } a { color: var(--c0) }
section { margin-top: 18px; padding: 18px 24px; background: var(--card); border: 1px solid var(--rule);
  border-radius: 10px; break-inside: avoid }
.pair { display: flex; flex-wrap: wrap; gap: 16px 32px; align-items: start }
.pair > div { flex: 1 1 620px; max-width: 100%; overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 4px 9px; border-bottom: 1px solid var(--rule); text-align: right; vertical-align: top }
th:first-child { padding-left: 0; text-align: left } tbody th { font-weight: 500 }
thead th { color: var(--soft); font-weight: 500; vertical-align: bottom }
small { display: block; color: var(--soft); font-size: 11px; line-height: 1.2; white-space: nowrap }
#overall td { font-size: 26px; font-weight: 600 } #overall small { font-size: 13px; font-weight: 400 }
#overall tbody th { vertical-align: middle } #confusion table { max-width: 720px; table-layout: fixed }
figure { flex: 0 1 460px; margin: 0 }
figcaption { display: flex; flex-wrap: wrap; gap: 0 16px; justify-content: center; color: var(--soft); font-size: 13px }
figcaption svg { width: 12px; margin-right: 5px; vertical-align: -1px }
text { fill: var(--soft); font-size: 13px } .grid { stroke: var(--rule) }
.ideal { stroke: var(--soft); stroke-dasharray: 5 4 } .mark { fill: currentColor }
.trace { fill: none; stroke: currentColor; stroke-width: 1.8 }
.s0 { color: var(--c0) } .s1 { color: var(--c1) } .s2 { color: var(--c2) } .s3 { color: var(--c3) }
.s4 { color: var(--c4) }
"""


def _row(table: Table, name: str, row: Mapping[str, Cell]) -> str:
    total = sum(cell for cell in row.values() if isinstance(cell, int))
    cells = []
    for column in table.columns:
        cell, shade = row.get(column), ""
        if table.plot is Plot.SHADES and isinstance(cell, int) and cell:
            shade = f' style="background: color-mix(in srgb, var(--c0) {6 + 40 * cell / total:.0f}%, transparent)"'
        value, interval = cell_parts(cell)
        cells.append(f"<td{shade}>{value}{interval and f'<small>{interval}</small>'}</td>")
    return f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>'


def _section(table: Table) -> str:
    heads = "".join(f'<th scope="col">{escape(name)}</th>' for name in (table.heading, *table.columns))
    body = "\n".join(_row(table, name, row) for name, row in table.rows.items())
    return f"""<section id="{table.key}"><h2>{escape(table.title)}</h2><p>{escape(table.note)}</p>
<div class="pair"><div><table><thead><tr>{heads}</tr></thead><tbody>
{body}
</tbody></table></div>{figure_of(table)}</div></section>
"""


def report_page(findings: Findings) -> str:
    subject = f"Model {findings.model}" if findings.model else "The papers’ experiments"
    links = "".join(f'<a href="#{table.key}">{escape(table.title)}</a>' for table in findings.tables)
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Callerscope evaluation</title><style>{_STYLE}</style></head><body>
<header><h1>Callerscope evaluation</h1>
<p>{subject} on {escape(findings.manifest)}, {datetime.now(UTC):%Y-%m-%d %H:%M} UTC. {INTERVALS}</p>
<nav>{links}</nav></header>
<main>{"".join(map(_section, findings.tables))}</main></body></html>
"""
