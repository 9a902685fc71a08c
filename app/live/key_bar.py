"""The operator's actions, as a row of buttons."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from app.live.actions import CallActions
from app.live.profile_menu import ProfileMenu
from app.live.session import LiveSession
from engine.schema.events import Origin
from engine.schema.wording import CORRECTIONS, NOUNS
from widgets.controls import KeyButton, plain_label
from widgets.layouts import row

MODIFIER = "Alt"
"""Every key needs it, so that typing meant for the dispatch program does nothing here."""
COMMANDS = {
    "N": ("New call", "End this call and start afresh. In the demo, go to the next"),
    "J": ("Rejoin", "Go on with the last call, which had not ended after all"),
    "R": ("Replay", "Hear the last ten seconds again"),
    "K": ("Keep", "Save this call’s audio and words, during it or before the next"),
    "S": ("Swap", "Swap caller and operator"),
    "O": ("My speech", "Hold while you speak, to leave your own voice out"),
    "L": ("Labels", "Correct the age, the distress or the language"),
}
_ALL = COMMANDS | {
    key: (NOUNS[label], "Correct the reading. Press again to take it back") for key, label in CORRECTIONS.items()
}
_HELD_KEY = "O"


class KeyBar(QWidget):
    """A button for each action, lit or disabled as the call allows. A `small` one, in the strip, is for the mouse."""

    def __init__(self, session: LiveSession, actions: CallActions, small: bool = False) -> None:
        super().__init__()
        self._session, self._actions, self._small = session, actions, small
        self.buttons: dict[str, KeyButton] = {}
        self._clicks: dict[str, Callable[[], None]] = {
            "N": actions.new_call,
            "J": actions.rejoin,
            "R": actions.replay,
            "K": actions.keep,
            "S": actions.swap_roles,
            "L": self._offer_labels,
            **{key: partial(actions.correct, label) for key, label in CORRECTIONS.items()},
        }
        if small:
            self.setLayout(row(*map(self._button, "NJRKSWMCL"), spacing=2))
        else:
            commands = (plain_label(f"{MODIFIER} + ", "heading"), *map(self._button, "NJRKSO"))
            corrections = (plain_label("Correct to ", "muted"), *map(self._button, "WMCUL"))
            self.setLayout(row(*commands, None, *corrections))

    def _button(self, key: str) -> KeyButton:
        text, explanation = _ALL[key]
        self.buttons[key] = button = KeyButton(text, "" if self._small else key, explanation, f"{MODIFIER}+")
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or a stray Tab and a space would press it
        if key == _HELD_KEY:  # `OwnSpeechKey` takes the key itself
            button.pressed.connect(partial(self._actions.set_own_speech, True))
            button.released.connect(partial(self._actions.set_own_speech, False))
        else:
            button.clicked.connect(lambda: self._clicks[key]())
            if not self._small:
                QShortcut(QKeySequence(f"{MODIFIER}+{key}"), self, button.click, autoRepeat=False)
        return button

    def _offer_labels(self) -> None:
        if call := self._session.subject:
            button = self.buttons["L"]
            ProfileMenu(self, self._session, call).popup(button.mapToGlobal(button.rect().bottomLeft()))

    def refresh(self) -> None:
        session, actions = self._session, self._actions
        shown, subject = session.shown, session.subject
        usable = {
            "N": shown is not None and (shown.origin is Origin.SOUND_CARD or session.focus.follows_recordings),
            "J": actions.rejoinable is not None,
            "R": actions.can_replay,
            "K": subject is not None and subject.origin.real,
            "S": actions.can_swap,
            "O": actions.can_mark_own_speech,
        }
        lit = {"R": session.player.playing, "K": bool(subject and subject.marks.keep), "O": actions.own_speech}
        if subject:
            said = subject.answers
            lit |= {key: said.label is label for key, label in CORRECTIONS.items()}
            lit["L"] = bool(said.age_group or said.arousal or said.language)
        for key, button in self.buttons.items():
            button.show_state(usable.get(key, subject is not None), lit.get(key, False))
