"""Draws a table as inline SVG. The report's style sheet gives the colours."""

from collections.abc import Iterable, Sequence
from html import escape

from engine.evaluation.tables import Cell, Estimate, Plot, Table

_WIDTH, _HEIGHT, _ROW_HEIGHT = 460, 280, 40
_TOP, _RIGHT, _BOTTOM = 14, 24, 44
_MOST_LABEL_CHARACTERS = 22
# Series differ in shape as well as colour.
_SHAPES = (
    "a4,4 0 0 1 0,8a4,4 0 0 1 0,-8",
    "h3.6v7.6h-7.2v-7.6z",
    "l4.6,8h-9.2z",
    "l4.6,4l-4.6,4l-4.6,-4z",
    "h4.6l-4.6,8.4l-4.6,-8.4z",
)


class _Axis:
    """Percentages from a round figure below the lowest, to 100."""

    def __init__(self, values: Iterable[float], start: float, end: float) -> None:
        lowest = min(values, default=0)
        step = 20 if lowest < 20 else 10 if lowest < 70 else 5
        self.ticks = range(min(int(lowest // step) * step, 90), 101, step)
        self._start, self._end = start, end

    def __call__(self, value: float) -> float:
        return self._start + (value - self.ticks[0]) / (100 - self.ticks[0]) * (self._end - self._start)


def _line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<path class="{style}" d="M{x1:.1f},{y1:.1f}L{x2:.1f},{y2:.1f}"/>'


def _text(x: float, y: float, words: object, anchor: str = "middle") -> str:
    shown = str(words)
    shown = shown if len(shown) <= _MOST_LABEL_CHARACTERS else shown[: _MOST_LABEL_CHARACTERS - 1] + "…"
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}">{escape(shown)}</text>'


def _marker(x: float, y: float, series: int) -> str:
    return f'<path class="mark s{series}" d="M{x:.1f},{y - 4:.1f}{_SHAPES[series]}"/>'


def _span(cell: Estimate) -> tuple[float, float]:
    return (cell.value, cell.value) if cell.low is None or cell.high is None else (cell.low, cell.high)


def _lows(cells: Iterable[Cell]) -> list[float]:
    return [_span(cell)[0] for cell in cells if isinstance(cell, Estimate)]


def _upright_axis(axis: _Axis, left: float, right: float) -> list[str]:
    return [
        _line(left, axis(at), right, axis(at), "grid") + _text(left - 8, axis(at), f"{at}%", "end") for at in axis.ticks
    ]


def _level_axis(axis: _Axis, bottom: float) -> list[str]:
    return [
        _line(axis(at), _TOP, axis(at), bottom, "grid") + _text(axis(at), bottom + 14, f"{at}%") for at in axis.ticks
    ]


def _lines(table: Table) -> tuple[list[str], float, Sequence[str]]:
    left, bottom, columns = 50, _HEIGHT - _BOTTOM, table.columns
    values = [cell.value for row in table.rows.values() for cell in row.values() if isinstance(cell, Estimate)]
    y = _Axis(values, bottom, _TOP)
    xs = {name: left + (index + 0.5) * (_WIDTH - _RIGHT - left) / len(columns) for index, name in enumerate(columns)}
    parts = _upright_axis(y, left, _WIDTH - _RIGHT) + [_text(x, bottom + 14, name) for name, x in xs.items()]
    for series, row in enumerate(table.rows.values()):
        points = [(xs[name], y(cell.value)) for name, cell in row.items() if isinstance(cell, Estimate)]
        parts.append(f'<polyline class="trace s{series}" points="{" ".join(f"{a:.1f},{b:.1f}" for a, b in points)}"/>')
        parts += (_marker(*point, series) for point in points)
    return parts, bottom + 26, list(table.rows)


def _intervals(table: Table) -> tuple[list[str], float, Sequence[str]]:
    left = 16 + 7 * min(max(map(len, table.rows)), _MOST_LABEL_CHARACTERS)
    bottom = _TOP + _ROW_HEIGHT * len(table.rows)
    x = _Axis(_lows(row.get(name) for row in table.rows.values() for name in table.plotted), left, _WIDTH - _RIGHT)
    parts = _level_axis(x, bottom)
    for index, (name, row) in enumerate(table.rows.items()):
        top = _TOP + index * _ROW_HEIGHT
        parts.append(_text(left - 10, top + _ROW_HEIGHT / 2, name, "end"))
        for series, column in enumerate(table.plotted):
            if isinstance(cell := row.get(column), Estimate):
                y, (low, high) = top + _ROW_HEIGHT / 2 + 10 * series - 5 * (len(table.plotted) - 1), _span(cell)
                parts += _line(x(low), y, x(high), y, f"trace s{series}"), _marker(x(cell.value), y, series)
    return parts, bottom + 26, table.plotted


def _calibration(table: Table) -> tuple[list[str], float, Sequence[str]]:
    left, bottom = 50, _HEIGHT - _BOTTOM
    said, found = ([row[name] for row in table.rows.values()] for name in table.plotted)
    x, y = _Axis(_lows(said), left, _WIDTH - _RIGHT), _Axis(_lows([*said, *found]), bottom, _TOP)
    lowest = max(x.ticks[0], y.ticks[0])
    parts = _level_axis(x, bottom) + _upright_axis(y, left, _WIDTH - _RIGHT)
    parts += _line(x(lowest), y(lowest), x(100), y(100), "ideal"), _text(_WIDTH / 2, bottom + 32, table.plotted[0])
    for across, up in zip(said, found, strict=True):
        if isinstance(across, Estimate) and isinstance(up, Estimate):
            at, (low, high) = x(across.value), _span(up)
            parts += _line(at, y(low), at, y(high), "trace s0"), _marker(at, y(up.value), 0)
    return parts, _HEIGHT, table.plotted[1:]


_DRAWINGS = {Plot.LINES: _lines, Plot.INTERVALS: _intervals, Plot.CALIBRATION: _calibration}


def figure_of(table: Table) -> str:
    """Empty for a table that has no plot."""
    if table.plot not in _DRAWINGS:
        return ""
    parts, height, names = _DRAWINGS[table.plot](table)
    legend = "".join(
        f'<span><svg viewBox="0 0 12 12" aria-hidden="true">{_marker(6, 6, series)}</svg>{escape(name)}</span>'
        for series, name in enumerate(names)
    )
    picture = f'<svg viewBox="0 0 {_WIDTH} {height:.0f}" role="img" aria-label="{escape(table.title)}">'
    return f"<figure><figcaption>{legend}</figcaption>{picture}{''.join(parts)}</svg></figure>"
