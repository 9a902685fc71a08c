"""The input's level."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from widgets.theme import theme

_SEGMENTS, _HOT_SEGMENTS = 20, 2
_FLOOR_DB = -66.0


class LevelMeter(QWidget):
    """A row of segments, the last of them red."""

    def __init__(self) -> None:
        super().__init__()
        self.lit = 0
        self.setAccessibleName("Level")
        self.setToolTip("Level")
        self.setFixedSize(_SEGMENTS * 7, 12)

    def show_level(self, level_db: float | None) -> None:
        lit = round((1 - level_db / _FLOOR_DB) * _SEGMENTS) if level_db is not None and level_db > _FLOOR_DB else 0
        if lit != self.lit:
            self.lit = lit
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme()
        with QPainter(self) as painter:
            for index in range(_SEGMENTS):
                lit = colours.accent if index < _SEGMENTS - _HOT_SEGMENTS else colours.danger
                painter.fillRect(QRectF(index * 7, 0, 5, 12), lit if index < self.lit else colours.border)
