"""One stored call: its lanes, its readings, and the keys to hear and review it."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QPlainTextEdit, QScrollArea, QSizePolicy, QSplitter, QWidget

from engine.schema.record import CallRecord
from engine.schema.wording import (
    AGE_GROUPS,
    AROUSALS,
    CORRECTIONS,
    DATE_SOURCES,
    NOUNS,
    WORDS_OFFER,
    capitalised,
    clock,
    draft_words,
    languages_words,
    local_time,
    noun,
    review_words,
    span_words,
)
from engine.schema.words import Transcript, captions
from engine.units import Floats
from widgets.controls import KeyButton, button, card, framed, plain_label
from widgets.headline import Headline
from widgets.layouts import column, panel, row
from widgets.reading_card import ReadingCard
from widgets.review.lanes import Lanes
from widgets.transcript import TranscriptView
from widgets.voice_list import VoiceList

KEYS = {
    "Esc": ("Calls", "Clear the selection, or go back to the list"),
    "P": ("Previous", "The previous call in the list"),
    "N": ("Next", "The next call in the list"),
    "Ctrl+E": ("Export", "Export this call, or save it or the selection as audio"),
    "Ctrl+R": ("Analyse again", "With today’s model, or another channel or rate. The review is kept"),
    "Del": ("Delete", "Delete this call from the library"),
    "Space": ("Play", "Play the selection, or from the cursor"),
    "L": ("Loop", "Play it again and again"),
    "B": ("Phone band", "Hear only the telephone band, as the model does"),
    "X": ("1×", "Change the speed and keep the pitch; also [ and ]"),
    "-": ("Out", "Zoom out; also Ctrl+wheel"),
    "+": ("In", "Zoom in; also Ctrl+wheel"),
    "F": ("Fit", "Fit the selection, or the whole call"),
    "Enter": ("Confirm", "Agree with the answer that stands"),
    **{key: (NOUNS[label], "Say who the caller is") for key, label in CORRECTIONS.items()},
    "S": ("Swap", "Say that caller and operator are the other way round"),
    "1": ("Caller: voice 1", "Say that this voice is the caller’s"),
    "2": ("Caller: voice 2", "Say that this voice is the caller’s"),
    "G": ("Age", "Correct the caller’s age group"),
    "D": ("Distress", "Correct whether the caller sounds distressed"),
    "K": ("Peak", "Play where the caller’s voice was most raised"),
    "T": ("Language", "Correct the caller’s language"),
    "R": ("Transcribe", "Find the language and the words, on this computer"),
    "A": ("Note", "Write a note. Enter saves it"),
    "Ctrl+Z": ("Undo", "Take back your last change"),
}
_SAME_KEYS = {"Return": "Enter", "=": "+", "Backspace": "Del"}
_HINT = "Drag, or press ↓ for the next turn, to get a span’s own reading and pitch."


class NoteEdit(QPlainTextEdit):
    """The note's field, in which no key is a command."""

    finished = Signal()
    left = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        done = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
        if done and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.finished.emit()
        else:
            super().keyPressEvent(event)
            if event.key() != Qt.Key.Key_Tab:
                event.accept()  # nothing typed here is a command

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.left.emit()


class CallPage(QWidget):
    """Shows one call, and turns keys and clicks into commands."""

    commanded = Signal(str)
    """With one of `KEYS`, `[` or `]`."""
    locate_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.lanes, self.reading, self.voices, self.note = Lanes(), ReadingCard(), VoiceList(), NoteEdit()
        self.title, self.facts = plain_label(role="heading"), plain_label(role="muted")
        self.place = plain_label(role="muted")
        self.verdict, self.warning = plain_label(role="heading", wrap=True), plain_label(role="problem")
        self.span, self.span_reading = plain_label(wrap=True), plain_label(role="heading", wrap=True)
        self.span_pitch = plain_label(role="muted", wrap=True)
        self.transcript, self.draft = TranscriptView(), plain_label(role="muted")
        self.can_transcribe = False
        self.answering = "supervisor"
        """The field of `Review` that this user's answers go to."""
        self.locate = button("Find the recording…", self.locate_wanted.emit)
        self.buttons = {key: KeyButton(text, key, explanation) for key, (text, explanation) in KEYS.items()}
        for key, each in self.buttons.items():
            each.clicked.connect(lambda _=False, key=key: self.commanded.emit(key))
        self.note.setAccessibleName("Note")
        self.note.setPlaceholderText("No note")
        self.note.setTabChangesFocus(True)
        self.note.setAcceptDrops(False)
        self.note.setMinimumHeight(40)
        self.note.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.note.finished.connect(self.lanes.setFocus)
        for label in (self.title, self.facts, self.warning, self.draft):  # a long name must not widen the window
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._arrange()
        self.setFocusProxy(self.lanes)

    def _arrange(self) -> None:
        heading = column(self.title, self.facts, spacing=0)
        stepping, whole_call = self._keys("P", "N"), self._keys("Ctrl+E", "Ctrl+R", "Del")
        top = row(self.buttons["Esc"], 6, heading, self.place, 4, *stepping, 8, *whole_call, grow=heading)
        main = column(row(*self._keys("G", "T", "D", "K"), None), self._lanes_and_words(), spacing=8)
        middle = row(main, self._side_panel(), spacing=8, grow=main)
        bottom = row(*self._keys("Space", "L", "B", "X", "-", "+", "F"), None, *self._keys("Enter", *CORRECTIONS))
        self.setLayout(column(top, middle, bottom, spacing=8, grow=middle))

    def _keys(self, *keys: str) -> list[KeyButton]:
        return [self.buttons[key] for key in keys]

    def _lanes_and_words(self) -> QSplitter:
        trouble = row(8, self.warning, self.locate, grow=self.warning)
        frame = framed(column(self.lanes, trouble, grow=self.lanes, margins=(6, 8, 12, 4)))
        about_words = row(6, self.draft, self.buttons["R"], grow=self.draft)
        self._words_panel = panel(column(about_words, self.transcript, spacing=4))
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
        for place, part in enumerate((frame, self._words_panel)):
            splitter.addWidget(part)
            splitter.setStretchFactor(place, 1)
        splitter.setSizes([750, 250])
        return splitter

    def _side_panel(self) -> QScrollArea:
        self.reading.setFixedHeight(88)
        voices = card("Voices", panel(column(self.voices, row(*self._keys("1", "2")), spacing=0)))
        selection = panel(column(self.span, self.span_reading, self.span_pitch, None, spacing=2))
        selection.setMinimumHeight(76)
        review_keys = row(*self._keys("A", "S", "Ctrl+Z"), None)
        review = card("Review", panel(column(self.verdict, self.note, review_keys, grow=self.note)))
        side = QScrollArea(widgetResizable=True)  # it scrolls only when banners take its room
        side.setFixedWidth(372)
        side.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        side.setWidget(
            panel(column(self.reading, voices, card("Selection", selection), review, spacing=8, grow=review))
        )
        return side

    def show_call(self, call: CallRecord) -> None:
        review, result, version = call.review, call.reviewed, call.analysis.model_version
        self.title.setText(call.name)
        incident = f" · incident {call.incident}" if call.incident else ""
        self.facts.setText(
            f"Call {call.id}{incident} · {local_time(call.recorded_at)} · {clock(call.seconds)} · model {version}"
        )
        self.facts.setToolTip(f"Dated from {DATE_SOURCES[call.dated_by]}")
        self.reading.show_value(Headline.of_stored_call(call))
        self.voices.show_value(result.voices)
        self.voices.setFixedHeight(88 if len(result.voices) > 1 else 44)
        lines = [review_words(call)]
        if review.operator.label and review.supervisor.label:
            lines.append(f"The operator said: {noun(review.operator.label).lower()}")
        if call.roles_swapped and call.listed != result:
            lines.append(f"Before the swap: {noun(call.label).lower()}")
        self.verdict.setText("\n".join(lines))
        self._show_review_keys(call)
        self._show_profile(call)

    def _show_profile(self, call: CallRecord) -> None:
        """A label that a person gave is lit."""
        profile, said = call.profile, call.review.supervisor.over(call.review.operator)
        for key, text, stated in (
            ("G", profile.age_group and AGE_GROUPS[profile.age_group], said.age_group),
            ("D", profile.arousal and AROUSALS[profile.arousal], said.arousal),
            ("T", languages_words(profile.languages), said.language),
        ):
            self.buttons[key].setText(text or f"{KEYS[key][0]} not known")
            self.buttons[key].show_state(key != "D" or bool(call.caller_ids), bool(stated))

    def show_words(self, call: CallRecord, heard: Transcript, searched: str) -> None:
        said = captions(heard.phrases, call.reviewed.turns)
        self.transcript.show_captions(said, call.reviewed.voices, searched)
        self.transcript.setVisible(bool(said))
        self._words_panel.setMaximumHeight(2**20 if said else 34)
        if said:
            self.draft.setText(f"{draft_words(heard)} Click one to hear it.")
        elif not call.has_audio:
            self.draft.setText("Words are stored only with a call’s audio.")
        elif call.has_words:
            self.draft.setText("No words were made out.")
        else:
            self.draft.setText("This call has no transcript yet." if self.can_transcribe else WORDS_OFFER)
        key, offered = self.buttons["R"], call.has_audio and (heard.incomplete or not said)
        key.setText("Transcribe" if self.can_transcribe else "Get it…")
        key.show_state(offered)
        key.setVisible(offered)

    def show_playhead(self, seconds: float | None) -> None:
        self.lanes.show_playhead(seconds)
        self.transcript.show_playhead(seconds)

    def _show_review_keys(self, call: CallRecord) -> None:
        keys, voices = self.buttons, call.reviewed.voices
        keys["Enter"].setText(f"Confirm {noun(call.standing_label).lower()}")
        keys["S"].show_state(bool(voices), call.roles_swapped)
        keys["Ctrl+R"].show_state(call.has_audio)
        keys["1"].setText("Caller: voice 1" if len(voices) > 1 else "It is the caller")
        for place, key in enumerate("12"):
            offered = call.roles_unclear and place < len(voices)
            keys[key].show_state(offered)
            keys[key].setVisible(offered)
        for key, label in CORRECTIONS.items():
            keys[key].show_state(True, getattr(call.review, self.answering).label is label)

    def show_place(self, index: int, count: int) -> None:
        self.place.setText(f"{index + 1:,} of {count:,}")
        self.buttons["P"].show_state(index > 0)
        self.buttons["N"].show_state(index + 1 < count)

    def show_trouble(self, warning: str, can_locate: bool) -> None:
        self.warning.setText(capitalised(warning))
        self.warning.setVisible(bool(warning) or can_locate)
        self.locate.setVisible(can_locate)

    def show_transport(self, audible: bool, playing: bool, loop: bool, band: bool, speed: float) -> None:
        self.buttons["X"].setText(f"{speed:g}×")
        self.buttons["Space"].setText("Stop" if playing else "Play")
        for key, lit in (("Space", playing), ("L", loop), ("B", band), ("X", speed != 1)):
            self.buttons[key].show_state(audible, lit)

    def show_selection(self, whose: str, pitch_hz: Floats, reading: str) -> None:
        """`pitch_hz` has the voiced frames."""
        selection = self.lanes.selection
        self.span.setVisible(bool(selection))
        self.span_reading.setVisible(bool(selection))
        if selection is None:
            self.span_pitch.setText(_HINT)
            return
        self.span.setText(f"{span_words(selection)} · {whose}")
        self.span_reading.setText(reading)
        if len(pitch_hz):
            low, median, high = np.percentile(pitch_hz, (5, 50, 95))
            self.span_pitch.setText(
                f"Median {median:.0f} Hz, mean {pitch_hz.mean():.0f}, SD {pitch_hz.std():.0f}\n"
                f"90% between {low:.0f} and {high:.0f} Hz"
            )
        else:
            self.span_pitch.setText("No pitch here")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Keys come here only if the widget with the focus has no use for them."""
        held = event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier)
        key = QKeySequence(event.key()).toString()
        key = _SAME_KEYS.get(key, key)
        if held == Qt.KeyboardModifier.ControlModifier and key not in ("+", "-"):
            key = f"Ctrl+{key}"
        elif held == Qt.KeyboardModifier.AltModifier:
            key = ""
        if key in ("[", "]"):
            self.commanded.emit(key)
        elif key not in self.buttons:
            event.ignore()
        elif not event.isAutoRepeat() or key in ("+", "-", "N", "P"):
            self.buttons[key].click()
