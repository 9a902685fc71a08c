"""The voices in a call, each with its colour, role and reading."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.schema.voices import Role, Voice
from engine.schema.wording import reading_words, speech_words, whose_words
from widgets.painting import RIGHT, paint_bar, paint_text
from widgets.theme import theme

_ROW = 46


class VoiceList(QWidget):
    """A row for each voice, which shrinks to one line when there are many."""

    def __init__(self) -> None:
        super().__init__()
        self.voices: tuple[Voice, ...] = ()
        self.setAccessibleName("Voices")
        self.setMinimumHeight(_ROW)

    def show_voices(self, voices: tuple[Voice, ...]) -> None:
        if voices != self.voices:
            self.voices = voices
            words = (f"{whose_words(voice, voices)}: {reading_words(voice.reading)}" for voice in voices)
            self.setAccessibleDescription(". ".join(words))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, width = theme(), self.width()
        with QPainter(self) as painter:
            if not self.voices:
                paint_text(painter, QRectF(0, 0, width, 20), "None to show", colours.muted)
                return
            pitch = min(_ROW, self.height() / len(self.voices))
            roomy = pitch >= 38
            for row, voice in enumerate(self.voices):
                line = QRectF(14, row * pitch, width - 14, min(19, pitch))
                paint_bar(
                    painter,
                    QRectF(0, line.top() + 2, 5, pitch - (11 if roomy else 4)),
                    colours.voice_colour(voice.id, self.voices),
                )
                # The operator's reading stays grey, so that a glance never takes it for the caller's.
                colour = (
                    QColor(colours.muted) if voice.role is Role.OPERATOR else colours.label_colour(voice.reading.label)
                )
                if roomy:
                    paint_text(painter, line, whose_words(voice, self.voices), colours.text, bold=True)
                    paint_text(painter, line, speech_words(voice.reading), colours.muted, 12, align=RIGHT)
                    paint_text(painter, line.translated(0, 19), reading_words(voice.reading), colour)
                else:
                    paint_text(
                        painter, line, f"{whose_words(voice, self.voices)}: {reading_words(voice.reading)}", colour, 12
                    )
