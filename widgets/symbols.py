"""A shape for each reading, so that colour is never the only sign."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from engine.schema.voices import Label


def _points(*pairs: tuple[float, float]) -> list[QPointF]:
    return [QPointF(*pair) for pair in pairs]


def paint_small_symbol(painter: QPainter, left: float, line: QRectF, label: Label | None, colour: QColor) -> None:
    """At the size of ordinary text, centred in the height of its `line`."""
    paint_symbol(painter, QRectF(left, line.center().y() - 5.5, 11, 11), label, colour)


def paint_symbol(painter: QPainter, box: QRectF, label: Label | None, colour: QColor) -> None:
    """A circle for a woman and a square for a man, as in a family tree. None is the sign for a fault."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(box.center())
    painter.scale(box.height() / 2, box.height() / 2)
    painter.setPen(QPen(colour, 0.18, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
    painter.setBrush(colour if label in (Label.FEMALE, Label.MALE, Label.CHILD) else Qt.BrushStyle.NoBrush)
    match label:
        case Label.FEMALE:
            painter.drawEllipse(QPointF(), 0.85, 0.85)
        case Label.MALE:
            painter.drawRect(QRectF(-0.76, -0.76, 1.52, 1.52))
        case Label.CHILD:
            painter.drawPolygon(_points((0, -0.8), (0.88, 0.74), (-0.88, 0.74)))
        case Label.UNCERTAIN:
            painter.drawPolygon(_points((0, -0.9), (0.9, 0), (0, 0.9), (-0.9, 0)))
        case Label.LISTENING:
            for x, half in ((-0.76, 0.15), (-0.38, 0.5), (0, 0.8), (0.38, 0.4), (0.76, 0.2)):
                painter.drawLine(QPointF(x, -half), QPointF(x, half))
        case Label.WAITING:
            for x in (-0.65, 0, 0.65):
                painter.drawEllipse(QPointF(x, 0), 0.08, 0.08)
        case Label.NO_SPEECH:
            painter.drawLine(QPointF(-0.7, 0), QPointF(0.7, 0))
        case Label.NO_AUDIO:
            painter.drawEllipse(QPointF(), 0.8, 0.8)
            painter.drawLine(QPointF(-0.55, 0.55), QPointF(0.55, -0.55))
        case None:
            painter.drawEllipse(QPointF(), 0.85, 0.85)
            painter.drawLines(_points((0, -0.42), (0, 0.08), (0, 0.42), (0, 0.43)))
    painter.restore()
