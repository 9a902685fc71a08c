"""What the widgets that paint themselves share."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from widgets.theme import font, theme

LEFT, RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight


def paint_text(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: QColor | str,
    pixels: int = 13,
    bold: bool = False,
    align: Qt.AlignmentFlag = LEFT,
) -> None:
    """One line, cut short with an ellipsis if it does not fit."""
    painter.setFont(font(pixels, bold))
    painter.setPen(QColor(colour))
    shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, align | Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, shown)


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
