"""The input's level."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from widgets.theme import theme
from widgets.value_view import ValueView

_SEGMENTS, _HOT_SEGMENTS = 20, 2
_FLOOR_DB = -66.0


class LevelMeter(ValueView[int]):
    """A row of segments, the last of them red. Its value is how many are lit."""

    def __init__(self) -> None:
        super().__init__("Level", 0)
        self.setToolTip("Level")
        self.setFixedSize(_SEGMENTS * 7, 12)

    def show_level(self, level_db: float | None) -> None:
        share = 1 - level_db / _FLOOR_DB if level_db is not None and level_db > _FLOOR_DB else 0
        self.show_value(round(share * _SEGMENTS))

    def paint(self, painter: QPainter) -> None:
        colours = theme()
        for index in range(_SEGMENTS):
            lit = colours.accent if index < _SEGMENTS - _HOT_SEGMENTS else colours.danger
            painter.fillRect(QRectF(index * 7, 0, 5, 12), lit if index < self.value else colours.border)
