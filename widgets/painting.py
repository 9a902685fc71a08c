"""What the widgets that paint themselves share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from widgets.theme import font, text_width, theme

LEFT, CENTRE, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
_ONE_LINE = int(Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine)


def paint_text(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: QColor | str,
    pixels: int = 13,
    bold: bool = False,
    align: Qt.AlignmentFlag = LEFT,
) -> float:
    """One line, cut short with an ellipsis if it does not fit. Returns its full width."""
    width = text_width(text, pixels, bold)
    painter.setFont(font(pixels, bold))
    painter.setPen(QColor(colour))
    if width + 1 >= box.width():
        text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, int(align) | _ONE_LINE, text)
    return width


def paint_bar(painter: QPainter, box: QRectF, colour: QColor | str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    radius = min(box.height(), box.width()) / 2
    painter.drawRoundedRect(box, radius, radius)


def paint_card(painter: QPainter, box: QRectF, edge: QColor | str | None = None, edge_width: int = 1) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(edge or theme().border), edge_width))
    painter.setBrush(QColor(theme().card))
    inset = edge_width / 2
    painter.drawRoundedRect(box.adjusted(inset, inset, -inset, -inset), 10, 10)


def paint_caption(painter: QPainter, box: QRectF, text: str, ink: QColor | str, bold: bool = True) -> None:
    """Small text that is drawn whole, or not at all."""
    if text and box.height() > 13 and box.width() > 24 and text_width(text, 11, bold) + 6 < box.width():
        paint_text(painter, box.adjusted(4, 0, 0, 0), text, ink, 11, bold)


def paint_pixels(painter: QPainter, area: QRectF, pixels: NDArray[Any], colours: Sequence[int]) -> None:
    """Stretches (row, column) indexes into `colours`, which are RGBA, over the area."""
    pixels = np.ascontiguousarray(pixels, np.uint8)
    image = QImage(pixels.data, pixels.shape[1], len(pixels), pixels.shape[1], QImage.Format.Format_Indexed8)
    image.setColorTable(list(colours))
    painter.drawImage(area, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))


def split_rows(area: QRectF, count: int) -> list[QRectF]:
    height = area.height() // count
    return [QRectF(area.left(), area.top() + row * height, area.width(), height - (count > 1)) for row in range(count)]
