"""The voices in a call, each with its colour, role and reading."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from engine.schema.voices import Role, Voice
from engine.schema.wording import reading_words, speech_words, whose_words
from widgets.painting import RIGHT, paint_bar, paint_text
from widgets.theme import theme
from widgets.value_view import RowsView

_ROW_HEIGHT = 46


class VoiceList(RowsView[Voice]):
    """Two lines for each voice, or one when there are many."""

    def __init__(self) -> None:
        super().__init__("Voices", _ROW_HEIGHT)
        self.setMinimumHeight(_ROW_HEIGHT)

    def row_words(self, voice: Voice) -> str:
        return f"{whose_words(voice, self.value)}: {reading_words(voice.reading)}"

    def paint_row(self, painter: QPainter, top: float, height: float, voice: Voice) -> None:
        colours, voices, two_lines = theme(), self.value, height >= 38
        bar = QRectF(0, top + 2, 5, height - (11 if two_lines else 4))
        paint_bar(painter, bar, colours.voice_colour(voice.id, voices))
        line = QRectF(14, top, self.width() - 14, min(19, height))
        # The operator's reading stays grey, so that a glance never takes it for the caller's.
        colour = QColor(colours.muted) if voice.role is Role.OPERATOR else colours.label_colour(voice.reading.label)
        if two_lines:
            paint_text(painter, line, whose_words(voice, voices), colours.text, bold=True)
            paint_text(painter, line, speech_words(voice.reading), colours.muted, 12, align=RIGHT)
            paint_text(painter, line.translated(0, 19), reading_words(voice.reading), colour)
        else:
            paint_text(painter, line, self.row_words(voice), colour, 12)
