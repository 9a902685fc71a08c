"""The line above the reading: which call it is, its level and its timer."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from widgets.painting import RIGHT, paint_bar, paint_text
from widgets.theme import AMBER, ON_AMBER, font, theme


@dataclass(frozen=True)
class CallHeading:
    """What the line above the reading says."""

    title: str
    note: str = ""
    badge: str = ""


class CallTitle(QWidget):
    """Shows a `CallHeading`."""

    def __init__(self) -> None:
        super().__init__()
        self.heading = CallHeading("")
        self.setAccessibleName("Call")
        self.setFixedHeight(32)

    def show_heading(self, heading: CallHeading) -> None:
        if heading != self.heading:
            self.heading = heading
            self.setAccessibleDescription(". ".join(filter(None, (heading.badge, heading.title, heading.note))))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, heading, rest = theme(), self.heading, QRectF(self.rect()).adjusted(2, 0, 0, 0)
        with QPainter(self) as painter:
            if heading.badge:
                pill = QRectF(0, 5, QFontMetrics(font(11, True)).horizontalAdvance(heading.badge) + 22, 22)
                paint_bar(painter, pill, AMBER)
                paint_text(painter, pill, heading.badge, ON_AMBER, 11, True, Qt.AlignmentFlag.AlignHCenter)
                rest.setLeft(pill.right() + 10)
            paint_text(painter, rest, heading.title, colours.text, 16, bold=True)
            rest.setLeft(rest.left() + painter.fontMetrics().horizontalAdvance(heading.title) + 14)
            if rest.width() > 40:
                paint_text(painter, rest.translated(0, 1), heading.note, colours.muted)


class CallTimer(QWidget):
    """The call's length. It paints itself, because a label would have the whole page laid out again every second."""

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self.setAccessibleName("Call timer")
        self.setFixedSize(118, 32)

    def show_time(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.setAccessibleDescription(text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            colour = theme().text if self.text else theme().border
            paint_text(painter, QRectF(self.rect()), self.text or "0:00", colour, 22, True, RIGHT)
