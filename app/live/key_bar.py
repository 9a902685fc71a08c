"""The operator's keys, as a row of buttons."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QHBoxLayout, QWidget

from app.live.session import LiveSession
from engine.schema.events import Origin
from engine.schema.voices import Sides
from engine.schema.wording import CORRECTIONS, NOUNS
from widgets.controls import KeyButton
from widgets.theme import plain_label

OWN_SPEECH_KEY = Qt.Key.Key_O
COMMANDS = {
    "N": ("New call", "End this call and start afresh. In the demo, go to the next"),
    "J": ("Rejoin", "Go on with the last call, which had not ended after all"),
    "R": ("Replay", "Hear the last ten seconds again"),
    "K": ("Keep", "Save this call’s audio, during it or before the next"),
    "S": ("Swap", "Swap caller and operator"),
    "O": ("My speech", "Hold while you speak, to leave your own voice out"),
}


class KeyBar(QWidget):
    """A button for each key, lit or disabled as the call allows."""

    def __init__(self, session: LiveSession) -> None:
        super().__init__()
        self._session = session
        self.buttons: dict[str, KeyButton] = {}
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.setSpacing(6)
        actions = (session.new_call, session.rejoin, session.replay, session.keep, session.swap_roles, None)
        for (key, (text, explanation)), action in zip(COMMANDS.items(), actions, strict=True):
            self._add(KeyButton(text, key, explanation), action)
        self.buttons["O"].pressed.connect(partial(session.set_own_speech, True))
        self.buttons["O"].released.connect(partial(session.set_own_speech, False))
        self._row.addStretch()
        self._row.addWidget(plain_label("Correct to ", "muted"))
        for key, label in CORRECTIONS.items():
            explanation = "Correct the reading. Press again to take it back"
            self._add(KeyButton(NOUNS[label], key, explanation), partial(session.correct, label))

    def _add(self, button: KeyButton, action: Callable[[], None] | None) -> None:
        self.buttons[button.key] = button
        self._row.addWidget(button)
        if action:
            button.clicked.connect(lambda: action())
            QShortcut(QKeySequence(button.key), self, button.click, autoRepeat=False)

    def refresh(self) -> None:
        session = self._session
        shown, subject = session.shown, session.subject
        live = shown is not None and not shown.ended
        two_sided = shown is not None and (shown.setup.sides is not Sides.CALLER_ONLY or shown.setup.channels > 1)
        usable = {
            "N": shown is not None and (shown.origin is Origin.SOUND_CARD or session.follows_recordings),
            "J": session.rejoinable is not None,
            "K": subject is not None and subject.origin.real,
            "S": two_sided and shown is not None and bool(shown.timeline.voices) and not shown.failed,
            "O": live or (shown is None and session.status.input is not None),
        }
        lit = {"R": session.player.playing, "K": bool(subject and subject.marks.keep), "O": session.own_speech}
        lit |= {key: subject is not None and subject.correction is label for key, label in CORRECTIONS.items()}
        for key, button in self.buttons.items():
            button.show_state(usable.get(key, subject is not None), lit.get(key, False))
