"""A live call's words, or what it would take to have them."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from app.live.session import LiveSession
from app.settings import WhisperUse
from engine.schema.events import Origin
from engine.schema.voices import Label, Reading, Voice
from engine.schema.wording import WORDS_OFFER, draft_words
from engine.schema.words import NOTHING_HEARD, captions
from engine.service.state import LiveCall
from widgets.controls import button, plain_label
from widgets.layouts import column
from widgets.transcript import TranscriptView

_MOST_PHRASES = 40
_FROM_THE_SCRIPT = "In the demo, the captions and the language come from its script."
_ON_THE_SERVER = (
    "The caller’s number, audio and words stay on the server, so there are no captions or replay here. "
    "Keep saves the audio, and any words, for Review."
)
_BEHIND = "Captions are behind: the last things said are not here yet."


class CaptionsPanel(QWidget):
    """Shows the captions. It follows the newest words, unless the operator has scrolled back."""

    install_wanted = Signal()

    def __init__(self, session: LiveSession) -> None:
        super().__init__()
        self._session = session
        self._shown: object = None
        self._following = True
        self.view, self.remark = TranscriptView(), plain_label(role="muted", wrap=True)
        self.trouble = plain_label(role="problem", wrap=True)
        self.install = button("Install the speech model…", self.install_wanted.emit)
        self.view.setProperty("role", "bare")
        self.view.viewport().unsetCursor()
        self.view.setAccessibleName("Captions")
        self.view.setAccessibleDescription("")
        self.install.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(column(self.view, self.trouble, self.remark, self.install, grow=self.view, margins=(0, 0, 0, 4)))
        bar = self.view.verticalScrollBar()
        bar.actionTriggered.connect(lambda: setattr(self, "_following", bar.sliderPosition() >= bar.maximum()))
        bar.rangeChanged.connect(self._scroll)

    def show_call(self, call: LiveCall | None, voices: tuple[Voice, ...]) -> None:
        session, heard = self._session, call.transcript if call else NOTHING_HEARD
        demo, options = bool(call and call.origin is Origin.DEMO), session.service.words_options
        missing = options is None and session.settings.live_whisper is not WhisperUse.OFF
        if (call.origin is Origin.SERVER) if call else session.desk:
            missing = False
            self.remark.setText(_ON_THE_SERVER)
        elif demo or missing:
            self.remark.setText(" ".join([_FROM_THE_SCRIPT] * demo + [WORDS_OFFER] * missing))
        else:
            self.remark.setText(draft_words(heard) if options and options.words else "Captions are off in Settings.")
        self.install.setVisible(missing)
        status = session.words_status
        self.trouble.setText(status.problem or (_BEHIND if call and call.key in status.behind else ""))
        self.trouble.setVisible(bool(self.trouble.text()))

        # The readings change many times a second, and the captions do not show them.
        named = [replace(voice, reading=Reading(Label.LISTENING)) for voice in voices]
        phrases, turns = (heard.phrases or ())[-_MOST_PHRASES:], call.turns if call and heard.phrases else ()
        if (phrases, turns, named) != self._shown:
            self._shown, place = (phrases, turns, named), self.view.verticalScrollBar().value()
            self._following |= not phrases
            self.view.show_captions(captions(phrases, turns) if named else [], named, "")
            self.view.verticalScrollBar().setValue(place)
            self._scroll()

    def _scroll(self) -> None:
        if self._following:
            self.view.verticalScrollBar().setValue(self.view.verticalScrollBar().maximum())
