"""Corrects the labels beside the reading."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QWidget

from app.live.session import LiveSession
from engine.schema.commands import CorrectProfile
from engine.schema.languages import LANGUAGES, UNKNOWN_LANGUAGE, language_name
from engine.schema.voices import AgeGroup, Role
from engine.schema.wording import AGE_GROUPS, AROUSALS
from engine.service.state import LiveCall


class ProfileMenu(QMenu):
    """Corrects the profile of the call that it was opened for, even if another has begun. Unticking takes it back."""

    def __init__(self, parent: QWidget, session: LiveSession, call: LiveCall) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._session, self._key, answers, settings = session, call.key, call.answers, session.settings
        self._said: dict[str, Any] = {name: getattr(answers, name) for name in ("age_group", "arousal", "language")}
        shown, voices = call.standing()
        self._offer(self, "age_group", {group: AGE_GROUPS[group] for group in (AgeGroup.ADULT, AgeGroup.OLDER)})
        if any(voice.role is Role.CALLER for voice in voices):
            self._offer(self, "arousal", AROUSALS)
        likely = (*call.profile(shown, voices).languages, *settings.own_languages, *settings.expected_languages)
        self._offer(
            self, "language", {code: language_name(code) for code in likely} | {UNKNOWN_LANGUAGE: "Language not known"}
        )
        self._offer(
            self.addMenu("Another language"), "language", dict(sorted(LANGUAGES.items(), key=lambda pair: pair[1]))
        )

    def _offer(self, menu: QMenu, name: str, choices: dict[Any, str]) -> None:
        menu.addSeparator()
        for value, words in choices.items():
            ticked = self._said[name] == value
            command = CorrectProfile(self._key, **self._said | {name: None if ticked else value})
            action = menu.addAction(words, partial(self._session.send, command))
            action.setCheckable(True)
            action.setChecked(ticked)
