"""A call's words, by speaker. In Review, a click on one plays from there."""

from bisect import bisect_right
from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QFont, QKeyEvent, QMouseEvent, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QTextEdit

from engine.schema.voices import Voice
from engine.schema.wording import clock, voice_names
from engine.schema.words import Caption
from engine.units import RATE_HZ
from widgets.theme import AMBER, faded, theme

_LEAD_SECONDS = 0.15  # a word's time is only roughly known
_MOST_MATCHES = 200
_INDENT = 140


class TranscriptView(QTextEdit):
    """Shows captions, with unsure words faint. It marks the word being played, and those that were searched for."""

    chosen = Signal(float)
    """With the time to play from, in seconds."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.setAccessibleName("Transcript")
        self.setAccessibleDescription("Enter plays from the cursor")
        self.setMinimumHeight(56)
        self.setUndoRedoEnabled(False)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self._shown: tuple[Sequence[Caption], Sequence[Voice], str] = ((), (), "")
        self._write()

    def show_captions(self, captions: Sequence[Caption], voices: Sequence[Voice], searched: str) -> None:
        if (captions, voices, searched) != self._shown:
            self._shown = (captions, voices, searched)
            self._write()

    def _write(self) -> None:
        (captions, voices, searched), colours = self._shown, theme()
        self._theme, names = colours, voice_names(voices)
        self._words: list[tuple[int, int, float]] = []
        """For each word, where it begins and ends in the text, and when it is said."""
        self.clear()
        cursor, hanging = QTextCursor(self.document()), QTextBlockFormat()
        hanging.setLeftMargin(_INDENT)
        hanging.setTextIndent(-_INDENT)
        hanging.setBottomMargin(3)
        self.setTabStopDistance(_INDENT)
        sure, unsure, time = _ink(colours.text), _ink(faded(colours.text, 0.55)), _ink(colours.muted)
        unsure.setFontItalic(True)
        cursor.beginEditBlock()
        for number, caption in enumerate(captions):
            (cursor.insertBlock if number else cursor.setBlockFormat)(hanging)
            start, name = cursor.position(), _ink(colours.voice_colour(caption.voice, voices))
            name.setFontWeight(QFont.Weight.DemiBold)
            cursor.insertText(f"{clock(caption.start_sample / RATE_HZ)}  ", time)
            cursor.insertText(f"{names[caption.voice]}\t", name)
            for place, word in enumerate(caption.words):
                cursor.insertText(word.text if place else word.text.lstrip(), sure if word.sure else unsure)
                self._words.append((start, cursor.position(), word.start_sample / RATE_HZ))
                start = cursor.position()
        cursor.endEditBlock()
        self._by_time = sorted(self._words, key=lambda word: word[2])
        self._matches: list[QTextEdit.ExtraSelection] = []
        for term in searched.split() if captions else ():
            found = QTextCursor(self.document())
            while len(self._matches) < _MOST_MATCHES and not (found := self.document().find(term, found)).isNull():
                self._matches.append(_highlight(found, faded(AMBER, 0.4)))
        self._playing = -1
        self.setExtraSelections(self._matches)
        self._go_to(min((match.cursor.selectionStart() for match in self._matches), default=0))

    def _go_to(self, position: int) -> None:
        cursor = QTextCursor(self.document())
        cursor.setPosition(position)
        self.setTextCursor(cursor)

    def show_playhead(self, seconds: float | None) -> None:
        place = -1 if seconds is None else bisect_right(self._by_time, seconds, key=lambda word: word[2]) - 1
        if place == self._playing:
            return
        self._playing, marks = place, list(self._matches)
        if place >= 0:
            start, end, _ = self._by_time[place]
            cursor = QTextCursor(self.document())
            cursor.setPosition(start)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            marks.append(_highlight(cursor, faded(theme().accent, 0.3)))
            if not self.underMouse() and not self.hasFocus():  # it must not move from under the user
                self._go_to(end)
        self.setExtraSelections(marks)

    def _choose(self) -> None:
        if self._words and not self.textCursor().hasSelection():
            place = bisect_right(self._words, self.textCursor().position(), key=lambda word: word[0]) - 1
            self.chosen.emit(max(0, self._words[place][2] - _LEAD_SECONDS))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.button() is Qt.MouseButton.LeftButton:
            self._choose()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose()
        elif event.key() == Qt.Key.Key_Space:
            event.ignore()  # the page plays or stops
        else:
            super().keyPressEvent(event)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange and getattr(self, "_theme", theme()) is not theme():
            self._write()


def _ink(colour: QColor | str) -> QTextCharFormat:
    style = QTextCharFormat()
    style.setForeground(QColor(colour))
    return style


def _highlight(cursor: QTextCursor, colour: QColor) -> QTextEdit.ExtraSelection:
    mark = QTextEdit.ExtraSelection()
    mark.cursor = cursor
    mark.format.setBackground(colour)
    return mark
