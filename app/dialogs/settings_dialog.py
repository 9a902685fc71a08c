"""Edits and saves the settings."""

import re
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QTabWidget, QWidget

from app.background import LibraryThread, ignore
from app.dialogs.settings_forms import CallsForm, CentreForm, PhoneForm, SoundForm, WordsForm
from app.dialogs.words_dialog import WordsDialog
from app.settings import Settings
from engine.errors import InputError
from engine.library import Library
from engine.model_file import open_model
from engine.schema.location import DatabaseUrl, Location
from engine.schema.queries import Retention
from engine.schema.wording import expiry_words
from widgets.controls import button, plain_label
from widgets.layouts import column, row


class SettingsDialog(QDialog):
    """Emits new settings on Save. The retention limits go straight to the library in use."""

    chosen = Signal(Settings)

    def __init__(
        self,
        parent: QWidget,
        settings: Settings,
        look_for_devices: Callable[[], None],
        library: Location | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings")
        self.setMinimumWidth(640)
        self._settings, self._in_use = settings, library or settings.library
        self._limits: Retention | None = None
        """The library's, once it has answered."""
        self._warned_of: Retention | None = None
        self.sound, self.calls, self.words = (
            SoundForm(settings, look_for_devices),
            CallsForm(settings),
            WordsForm(settings),
        )
        self.phone, self.centre = PhoneForm(settings.phone), CentreForm(settings)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.sound, "Sound")
        self.tabs.addTab(self.calls, "Calls and library")
        self.tabs.addTab(self.words, "Language and words")
        self.tabs.addTab(self.phone, "Phone system")
        self.tabs.addTab(self.centre, "Centre")
        self.problem, self.save = plain_label(role="problem", wrap=True), button("Save", self._save, "primary")
        self.save.setDefault(True)
        buttons = row(self.problem, button("Cancel", self.reject), self.save, grow=self.problem)
        self.setLayout(column(self.tabs, buttons, margins=(18, 10, 18, 16)))
        self.sound.devices_listed.connect(self.problem.setText)
        self.sound.list_devices()
        self.sound.input.setFocus()
        self._library = LibraryThread(self, self._in_use)
        self._library.ask(
            lambda library: (library.retention(settings.inherited_retention), library.rights.set_retention),
            lambda answer: self._show_limits(*answer),
            self._complain,
        )

    def _entered_settings(self) -> Settings:
        settings = self._settings
        for form in (self.sound, self.calls, self.words, self.phone, self.centre):
            settings = replace(settings, **form.values())
        if re.search(r"postgres(ql)?:", str(settings.library_path)):
            raise InputError("The library’s file is not a URL: give a shared library under Centre")
        if settings.desk and not (settings.library_url or isinstance(self._in_use, DatabaseUrl)):
            raise InputError("A desk follows its calls through a shared library: give its URL too")
        if settings.model_path:
            open_model(settings.model_path)  # a bad one would keep the window from opening at the next start
        return settings

    def _save(self) -> None:
        try:
            settings, limits = self._entered_settings(), self.calls.limits
        except (InputError, ValueError) as error:
            self.problem.setText(f"{error}.")
            return
        if self._limits in (None, limits):
            self._finish(settings)
        elif settings.library != self._settings.library:
            self.problem.setText(
                "The limits are those of the library in use. Change them and the library one at a time."
            )
        else:
            self._set_limits(limits, settings)

    def _finish(self, settings: Settings) -> None:
        self.chosen.emit(settings)
        self.accept()

    # Retention, which is kept in the library

    def _show_limits(self, limits: Retention, may_change: bool) -> None:
        self._limits = limits
        self.calls.show_limits(limits, may_change)

    def _set_limits(self, limits: Retention, settings: Settings) -> None:
        """It says first what would go: one turn of the mouse wheel would otherwise empty the library."""
        agreed = self._warned_of == limits

        def set_or_warn(library: Library) -> str:
            losses = expiry_words(library.expiry(limits))
            if losses and not agreed:
                return losses
            library.set_retention(limits)
            return ""

        def done(losses: str) -> None:
            self.save.setEnabled(True)
            if losses:
                self._warned_of = limits
                self.problem.setText(f"This deletes {losses}, for good. Save again to go ahead.")
                self.save.setFocus()
            else:
                self._library.ask(Library.upkeep, ignore, ignore)  # it is tried again every hour
                self._finish(settings)

        self.save.setEnabled(False)
        self._library.ask(set_or_warn, done, self._complain)

    def _complain(self, error: Exception) -> None:
        self.save.setEnabled(True)
        self.problem.setText(str(error))

    def done(self, result: int) -> None:
        self._library.detach()
        for dialog in self.findChildren(WordsDialog):
            dialog.reject()
        super().done(result)
