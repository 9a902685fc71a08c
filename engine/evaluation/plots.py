"""Draws a table as SVG to put in a page."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import RcKeyType

from engine.evaluation.tables import Cell, Estimate, Plot, Table
from engine.units import Floats

# Each is replaced by the page's variable of that name, so that the plots follow its light and dark themes.
_COLOURS = {name: f"#{n:06x}" for n, name in enumerate(("c0", "c1", "c2", "c3", "c4", "soft", "rule"), 1)}
_MARKERS = "os^Dv"  # series differ in shape as well as colour
_WIDTH_INCHES, _HEIGHT_INCHES, _ROW_INCHES = 4.8, 3.1, 0.42
_MOST_LABEL_CHARACTERS = 22
_PERCENT = "{x:g}%"
_STYLE: dict[RcKeyType, object] = {
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "text.parse_math": False,  # labels come from the user's manifest
    "text.color": _COLOURS["soft"],
    "axes.labelcolor": _COLOURS["soft"],
    "xtick.color": _COLOURS["soft"],
    "ytick.color": _COLOURS["soft"],
    "axes.edgecolor": _COLOURS["rule"],
    "grid.color": _COLOURS["rule"],
    "axes.axisbelow": True,
    "legend.frameon": False,
}


def _values_and_errors(cells: Sequence[Cell]) -> tuple[Floats, Floats]:
    """The values, and how far their intervals reach below and above. NaN where there is none."""
    estimates = [(each.value, each.low, each.high) if isinstance(each, Estimate) else (None,) * 3 for each in cells]
    values, lows, highs = np.array(estimates, np.float32).T
    return values, np.array([values - lows, highs - values])


def _column(table: Table, name: str) -> tuple[Floats, Floats]:
    return _values_and_errors([row.get(name) for row in table.rows.values()])


def _look(series: int, label: str) -> dict:
    return {"color": _COLOURS[f"c{series}"], "marker": _MARKERS[series], "markersize": 5, "label": label}


def _lines(axes: Axes, table: Table) -> None:
    for series, (name, row) in enumerate(table.rows.items()):
        values, _ = _values_and_errors([row.get(column) for column in table.columns])
        axes.plot(table.columns, values, **_look(series, name))
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.grid(axis="y")


def _intervals(axes: Axes, table: Table) -> None:
    places = np.arange(len(table.rows))
    for series, name in enumerate(table.plotted):
        values, errors = _column(table, name)
        shift = (series - (len(table.plotted) - 1) / 2) / 4
        axes.errorbar(values, places + shift, xerr=errors, linestyle="none", **_look(series, name))
    most = _MOST_LABEL_CHARACTERS
    axes.set_yticks(places, [name if len(name) <= most else f"{name[: most - 1]}…" for name in table.rows])
    axes.set_ylim(len(places) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.locator_params("x", nbins=6)
    axes.grid(axis="x")


def _calibration(axes: Axes, table: Table) -> None:
    (said, _), (found, errors) = (_column(table, name) for name in table.plotted)
    axes.errorbar(said, found, yerr=errors, linestyle="none", **_look(0, table.plotted[1]))
    axes.axline((100, 100), slope=1, color=_COLOURS["soft"], linestyle="dashed", linewidth=1)
    axes.set_xlabel(table.plotted[0])
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.grid()


_DRAWINGS = {Plot.LINES: _lines, Plot.INTERVALS: _intervals, Plot.CALIBRATION: _calibration}


def svg_of(table: Table) -> str:
    """Empty for a table that has no plot."""
    if table.plot not in _DRAWINGS:
        return ""
    height = 0.8 + _ROW_INCHES * len(table.rows) if table.plot is Plot.INTERVALS else _HEIGHT_INCHES
    drawn = io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((_WIDTH_INCHES, height), layout="constrained")
        _DRAWINGS[table.plot](figure.subplots(), table)
        figure.legend(loc="outside upper center", ncols=2 if table.plot is Plot.LINES else 3)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(drawn, format="svg", transparent=True, metadata=no_metadata)
    svg = drawn.getvalue()
    for name, colour in _COLOURS.items():
        svg = svg.replace(f": {colour}", f": var(--{name})")
    return svg[svg.index("<svg") :]
