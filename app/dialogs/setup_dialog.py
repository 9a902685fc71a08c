"""Checks a desk's input, and lets the operator teach the desk their voice, save it and delete it."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QDialog, QFormLayout, QLabel, QWidget

from app.live.session import LiveSession
from app.settings import Settings
from engine.schema.commands import GREETING_SECONDS, ForgetVoice, LearnVoice, SaveVoice
from engine.schema.events import SoundCardInput
from engine.schema.voices import Sides
from widgets.controls import button, plain_label
from widgets.layouts import column, row
from widgets.level_meter import LevelMeter

_PURPOSE = (
    "Your greeting shows which side is yours, and helps Callerscope to tell you from the caller. It also learns your "
    "voice by itself after two calls, and holds it in memory until it closes. Callers’ voices are never remembered."
)
_UNUSED = "Not in use"
_METER_MS = 120
_SILENT_DB, _AUDIBLE_DB, _TOO_LOUD_DB = -120, -50, -6
_OWN_SIDE_DB = 10  # over every other channel, which may carry a faint copy


class SetupDialog(QDialog):
    """A meter for each of the device's channels, and what the desk knows of its operator's voice."""

    chosen = Signal(Settings)

    def __init__(self, parent: QWidget, session: LiveSession) -> None:
        super().__init__(parent)
        self.setWindowTitle("Set-up")
        self.setMinimumSize(680, 400)
        self._session = session
        self.meters: list[tuple[LevelMeter, QLabel]] = []
        self._loudest_db: list[float] = []
        self._greeting, self._own_channel = False, 0
        self.state, self.finding = plain_label(role="heading"), plain_label(wrap=True)
        self.remark = plain_label(role="problem", wrap=True)
        self.learn = button("Say my &greeting", self._listen, "primary")
        self.save = button("&Save on this computer", partial(session.send, SaveVoice()))
        self.forget = button("&Forget and delete", partial(session.send, ForgetVoice()))
        self.use_both = button("The caller is on the other: &use both channels", self._use_both)
        self.use_both.hide()
        self._channels = QFormLayout()
        layout = column(
            plain_label("Speak, and see which channel moves", "heading"),
            self._channels,
            8,
            self.state,
            plain_label(_PURPOSE, "muted", wrap=True),
            self.finding,
            row(self.use_both, None),
            self.remark,
            None,
            row(self.learn, self.save, self.forget, None, button("Close", self.accept)),
            spacing=10,
            margins=(22, 18, 22, 18),
        )
        self.setLayout(layout)
        self._timer = QTimer(self, interval=_METER_MS)
        self._timer.timeout.connect(self._measure)
        self._timer.start()
        self.finished.connect(self._timer.stop)
        session.changed.connect(self._refresh)
        session.take_levels_db()  # those from before it opened
        self._refresh()

    def _measure(self) -> None:
        levels_db, source = self._session.take_levels_db(), self._session.status.input
        if not (levels_db and source):
            return
        if len(levels_db) != len(self._loudest_db):
            self._loudest_db = levels_db
        self._loudest_db = np.maximum(levels_db, self._loudest_db).tolist()
        while len(self.meters) < len(levels_db):
            self.meters.append((LevelMeter(), plain_label(role="muted")))
            self._channels.addRow(f"Channel {len(self.meters)}", row(*self.meters[-1], None, spacing=14))
        for channel, ((meter, words), level_db) in enumerate(zip(self.meters, levels_db, strict=False)):
            meter.show_level(level_db)
            words.setText(f"{_use_of(channel, source)}  ·  {_level_words(self._loudest_db[channel])}")

    def _listen(self) -> None:
        self._session.take_levels_db()
        self._loudest_db = []
        self.finding.clear()
        self.use_both.hide()
        self._session.send(LearnVoice())

    def _refresh(self) -> None:
        voice = self._session.status.operator_voice
        heard, self._greeting = self._greeting and not voice.listening, voice.listening
        if heard and self.isVisible():
            self._find_side(learnt=voice.problem is None)
        if voice.listening:
            self.state.setText(f"Listening for {GREETING_SECONDS} s: say your greeting, twice if it is short")
        else:
            known = "Your voice is known" if voice.known else "Your voice is not known yet"
            self.state.setText(known + (". A voice is saved on this computer" if voice.saved else ""))
        obstacle = self._obstacle()
        self.remark.setText(voice.problem or obstacle)
        self.learn.setEnabled(not (obstacle or voice.listening))
        self.use_both.setEnabled(not obstacle)
        self.save.setEnabled(voice.known and not voice.listening)
        self.forget.setEnabled((voice.known or voice.saved) and not voice.listening)

    def _find_side(self, learnt: bool) -> None:
        self._measure()
        source, levels_db = self._session.status.input, sorted(self._loudest_db)
        if source is None or self._session.desk_call or len(levels_db) < 2 or levels_db[-1] < _AUDIBLE_DB:
            return
        if levels_db[-1] - levels_db[-2] < _OWN_SIDE_DB:
            self.finding.setText("You are heard on more than one channel, so the sides are told apart by voice.")
            return
        self._own_channel = own = int(np.argmax(self._loudest_db))
        unused = _use_of(own, source) == _UNUSED
        self.finding.setText(f"You are on channel {own + 1}{', which is not in use' * unused}.")
        # One live channel may as well carry both sides, so only the user can say that the other is the caller's.
        self.use_both.setVisible(source.channel is not None and own < 2)
        if source.channel is None and own < 2 and learnt:
            self._use_both()

    def _use_both(self) -> None:
        own = self._own_channel
        self.use_both.hide()
        self.finding.setText(f"You are on channel {own + 1}, and the caller on channel {2 - own}. That is saved.")
        self.chosen.emit(replace(self._session.settings, input_channel=None, input_caller_channel=1 - own))

    def _obstacle(self) -> str:
        """Why a greeting cannot be heard just now."""
        source = self._session.status.input
        if source is None or (source.channel is not None and source.sides is Sides.CALLER_ONLY):
            return "A greeting needs an input that carries your side too. Choose one in Settings."
        if self._session.desk_call:
            return "A greeting can be learnt between calls."
        return self._session.status.input_problem or ""


def _use_of(channel: int, source: SoundCardInput) -> str:
    if channel == source.channel:
        return "The caller" if source.sides is Sides.CALLER_ONLY else "Both sides"
    if source.channel is not None or channel > 1:
        return _UNUSED
    return "One side" if source.caller_channel is None else "The caller" if channel == source.caller_channel else "You"


def _level_words(loudest_db: float) -> str:
    if loudest_db < _AUDIBLE_DB:
        return "no signal at all" if loudest_db < _SILENT_DB else "quiet so far"
    return "too loud: turn it down" if loudest_db > _TOO_LOUD_DB else "a good level"
