"""The large reading."""

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QPainter

from engine.schema.voices import Label, Reading
from widgets.headline import Headline
from widgets.painting import RIGHT, paint_card, paint_text
from widgets.tags import paint_tags
from widgets.theme import faded, text_width, theme
from widgets.value_view import ValueView


class ReadingCard(ValueView[Headline]):
    """Shows a `Headline`. Its type grows with its height, from about 80 pixels up."""

    def __init__(self) -> None:
        super().__init__("Reading", Headline.of(Reading(Label.LISTENING)))
        self.setMinimumSize(260, 80)

    def sizeHint(self) -> QSize:
        return QSize(420, 110)

    def spoken(self) -> str:
        return self.value.spoken

    def paint(self, painter: QPainter) -> None:
        headline, colours = self.value, theme()
        height = self.height()
        unit = min(height, self.width() / 4.4)
        top, small = (height - unit) / 2, max(12, round(unit * 0.1))
        paint_card(painter, QRectF(self.rect()), faded(headline.colour, 0.6) if headline.stands_out else None)
        if headline.stands_out:
            painter.setBrush(faded(headline.colour, 0.07))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)
        side = unit * 0.46
        headline.paint_symbol(painter, QRectF(unit * 0.2, (height - side) / 2, side, side))

        left, right = unit * 0.86, self.width() - unit * 0.18
        figures = [(headline.speech, "of speech"), (headline.confidence, "confidence")]
        for value, name in figures[self.width() < 5.5 * unit :]:
            if value:
                width = max(unit * 0.95, text_width(value, round(unit * 0.2), True) + 4)
                column = QRectF(right - width, top + unit * 0.33, width, unit * 0.26)
                paint_text(painter, column, value, colours.text, round(unit * 0.2), True, RIGHT)
                paint_text(painter, column.translated(0, unit * 0.21), name, colours.muted, small, align=RIGHT)
                right -= width + unit * 0.05

        pixels = round(unit * 0.35)
        needed = text_width(headline.words, pixels, True) + 4
        if headline.tags:  # at a place of their own, so that they do not move as the words change
            tags = QRectF(0, 6, right - 12, height - 12)
            tags.setLeft(min(left + max(needed + 30, unit * 3.1), right - 2 * unit))
            paint_tags(painter, tags, headline.tags, round(unit * 0.125))
            right = tags.left() - 12
        pixels = min(pixels, max(12, int(pixels * (right - left) / needed)))
        line = QRectF(left, top + unit * 0.1, right - left, unit * 0.18)
        paint_text(painter, line, headline.title, colours.text, small, bold=True)
        words = QRectF(left, top + unit * 0.25, right - left, unit * 0.48)
        paint_text(painter, words, headline.words, headline.colour, pixels, bold=True)
        uncertain = headline.symbol is Label.UNCERTAIN
        detail = QRectF(left, top + unit * 0.71, (right if headline.tags else self.width() - 12) - left, unit * 0.2)
        paint_text(painter, detail, headline.detail, colours.text if uncertain else colours.muted, small, uncertain)
