"""The base of the widgets that paint one value."""

from typing import Generic, TypeVar

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from widgets.painting import paint_text
from widgets.theme import theme

_Value = TypeVar("_Value")


class ValueView(QWidget, Generic[_Value]):
    """Paints a value and describes it to screen readers, again only when it has changed.

    A label would have the whole page laid out again at each change.
    """

    def __init__(self, name: str, value: _Value) -> None:
        super().__init__()
        self.value = value
        self.setAccessibleName(name)

    def show_value(self, value: _Value) -> None:
        if value != self.value:
            self.value = value
            self.setAccessibleDescription(self.spoken())
            self.update()

    def spoken(self) -> str:
        return ""

    def paint(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.paint(painter)


class RowsView(ValueView[tuple[_Value, ...]]):
    """A row for each item. When there are many the rows shrink, so that the page never shifts."""

    def __init__(self, name: str, row_height: int) -> None:
        super().__init__(name, ())
        self._row_height = row_height

    def spoken(self) -> str:
        return ". ".join(map(self.row_words, self.value))

    def row_words(self, item: _Value) -> str:
        raise NotImplementedError

    def paint_row(self, painter: QPainter, top: float, height: float, item: _Value) -> None:
        raise NotImplementedError

    def paint(self, painter: QPainter) -> None:
        if not self.value:
            paint_text(painter, QRectF(0, 0, self.width(), 20), "None to show", theme().muted)
        for row, item in enumerate(self.value):
            height = min(self._row_height, self.height() / len(self.value))
            self.paint_row(painter, row * height, height, item)
