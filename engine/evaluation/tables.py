"""What an evaluation finds: tables of figures, which the terminal, JSON and the report all show."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum


@dataclass(frozen=True)
class Estimate:
    """A measured figure, with its 95% interval if one can be had."""

    value: float
    low: float | None = None
    high: float | None = None


Cell = Estimate | int | None
"""A figure, a count, or nothing to measure."""


class Plot(Enum):
    """How the report draws a table."""

    LINES = "a line for each row, across the columns"
    INTERVALS = "the plotted columns of each row, with their intervals"
    CALIBRATION = "the second plotted column against the first"
    SHADES = "each count shaded by its share of its row"


@dataclass(frozen=True)
class Table:
    """Figures by row and column, with a title and a note on how to read them."""

    key: str
    title: str
    note: str
    heading: str
    """What the rows are."""
    rows: Mapping[str, Mapping[str, Cell]]
    plot: Plot | None = None
    plotted: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))


@dataclass(frozen=True)
class Findings:
    """All the tables from one run of `evaluate`."""

    manifest: str
    model: str | None
    """The version of the model that was measured."""
    tables: list[Table]
