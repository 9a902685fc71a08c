"""Lets the operator teach the desk their voice, save it, and delete it."""

from functools import partial

from PySide6.QtWidgets import QDialog, QHBoxLayout, QVBoxLayout, QWidget

from app.live.session import LiveSession
from engine.schema.commands import GREETING_SECONDS, ForgetVoice, LearnVoice, SaveVoice
from engine.schema.voices import Sides
from widgets.controls import button
from widgets.theme import plain_label

_PURPOSE = (
    "Knowing your voice helps Callerscope to tell you from the caller. It learns it from your greeting, or by itself "
    "after two calls, and holds it in memory until it closes. Callers’ voices are never remembered."
)


class VoiceDialog(QDialog):
    """Says what the desk knows of its operator's voice, and follows that as it changes."""

    def __init__(self, parent: QWidget, session: LiveSession) -> None:
        super().__init__(parent)
        self.setWindowTitle("My voice")
        self.setFixedSize(640, 230)
        self._session = session
        self.state, self.remark = plain_label(role="heading"), plain_label(role="problem", wrap=True)
        self.learn = button("Say my &greeting", partial(session.send, LearnVoice()), "primary")
        self.save = button("&Save on this computer", partial(session.send, SaveVoice()))
        self.forget = button("&Forget and delete", partial(session.send, ForgetVoice()))
        row = QHBoxLayout()
        for each in (self.learn, self.save, self.forget):
            row.addWidget(each)
        row.addStretch()
        row.addWidget(button("Close", self.accept))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(22, 18, 22, 18)
        layout.setSpacing(10)
        for label in (self.state, plain_label(_PURPOSE, "muted", wrap=True), self.remark):
            layout.addWidget(label)
        layout.addStretch()
        layout.addLayout(row)
        session.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        voice, obstacle = self._session.status.operator_voice, self._obstacle()
        if voice.listening:
            self.state.setText(f"Listening for {GREETING_SECONDS} s: say your greeting, twice if it is short")
        else:
            known = "Your voice is known" if voice.known else "Your voice is not known yet"
            self.state.setText(known + (". A voice is saved on this computer" if voice.saved else ""))
        self.remark.setText(voice.problem or obstacle)
        self.learn.setEnabled(not (obstacle or voice.listening))
        self.save.setEnabled(voice.known and not voice.listening)
        self.forget.setEnabled((voice.known or voice.saved) and not voice.listening)

    def _obstacle(self) -> str:
        """Why a greeting cannot be heard just now."""
        source = self._session.status.input
        if source is None or (source.channel is not None and source.sides is Sides.CALLER_ONLY):
            return "A greeting needs an input that carries your side too. Choose one in Settings."
        if self._session.desk_call:
            return "A greeting can be learnt between calls."
        return self._session.status.input_problem or ""
