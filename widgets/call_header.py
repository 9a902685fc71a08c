"""The line above the reading: which call it is, and its timer."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from widgets.painting import CENTRE, RIGHT, paint_bar, paint_text
from widgets.theme import AMBER, ON_AMBER, text_width, theme
from widgets.value_view import ValueView


@dataclass(frozen=True)
class CallHeading:
    """What the line above the reading says."""

    title: str
    note: str = ""
    badge: str = ""


class CallTitle(ValueView[CallHeading]):
    """Names the call, with a note and perhaps a badge."""

    def __init__(self) -> None:
        super().__init__("Call", CallHeading(""))
        self.setFixedHeight(32)

    def spoken(self) -> str:
        return ". ".join(filter(None, (self.value.badge, self.value.title, self.value.note)))

    def paint(self, painter: QPainter) -> None:
        colours, heading, rest = theme(), self.value, QRectF(self.rect()).adjusted(2, 0, 0, 0)
        if heading.badge:
            pill = QRectF(0, 5, text_width(heading.badge, 11, True) + 22, 22)
            paint_bar(painter, pill, AMBER)
            paint_text(painter, pill, heading.badge, ON_AMBER, 11, True, CENTRE)
            rest.setLeft(pill.right() + 10)
        title_width = paint_text(painter, rest, heading.title, colours.text, 16, bold=True)
        rest.adjust(title_width + 14, 1, 0, 1)
        if rest.width() > 40:
            paint_text(painter, rest, heading.note, colours.muted)


class CallTimer(ValueView[str]):
    """The call's length. With no call it is faint."""

    def __init__(self) -> None:
        super().__init__("Call timer", "")
        self.setFixedSize(118, 32)

    def spoken(self) -> str:
        return self.value

    def paint(self, painter: QPainter) -> None:
        colour = theme().text if self.value else theme().border
        paint_text(painter, QRectF(self.rect()), self.value or "0:00", colour, 22, True, RIGHT)
