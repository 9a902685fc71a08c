"""The short labels and quiet notices beside a reading."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from widgets.painting import CENTRE, paint_text
from widgets.theme import AMBER, ON_AMBER, faded, text_width, theme


class Emphasis(Enum):
    """How far a tag draws the eye."""

    PROMINENT = auto()
    NOTICE = auto()
    PLAIN = auto()


@dataclass(frozen=True)
class Tag:
    """A few words about the caller."""

    text: str
    emphasis: Emphasis = Emphasis.PLAIN
    short: str = ""
    """For the strip and the wall, if it differs."""


def paint_tags(painter: QPainter, box: QRectF, tags: Sequence[Tag], pixels: int, short: bool = False) -> None:
    """In as many rows as fit, centred in the box's height. The last ones may find no room."""
    colours, height, gap = theme(), round(pixels * 1.7), pixels // 3
    placed, left, top = [], 0.0, 0.0
    for tag in tags:
        text = tag.short if short and tag.short else tag.text
        width = min(text_width(text, pixels, True) + pixels + 2, box.width())
        if left + width > box.width():
            if top + 2 * height + gap > box.height():
                continue
            left, top = 0, top + height + gap
        placed.append((QRectF(left, top, width, height), text, tag.emphasis))
        left += width + gap
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for pill, text, emphasis in placed:
        pill.translate(round(box.left()) + 0.5, round(box.center().y() - (top + height) / 2) + 0.5)
        fills = {Emphasis.PROMINENT: AMBER, Emphasis.NOTICE: faded(AMBER, 0.16), Emphasis.PLAIN: colours.raised}
        painter.setPen(QColor(colours.border if emphasis is Emphasis.PLAIN else AMBER))
        painter.setBrush(QColor(fills[emphasis]))
        painter.drawRoundedRect(pill, pixels / 2.5, pixels / 2.5)
        ink = ON_AMBER if emphasis is Emphasis.PROMINENT else colours.text
        paint_text(painter, pill, text, ink, pixels, True, CENTRE)
