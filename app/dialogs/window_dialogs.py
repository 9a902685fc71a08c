"""Opens the window's dialogs, one at a time. None is modal, so a call is never out of reach."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from app.dialogs.headerless_dialog import HeaderlessDialog
from app.dialogs.keys_dialog import KeysDialog
from app.dialogs.settings_dialog import SettingsDialog
from app.dialogs.setup_dialog import SetupDialog
from app.dialogs.words_dialog import WordsDialog
from app.live.session import LiveSession
from app.settings import Settings
from engine.schema.location import Location
from engine.sources.files.formats import EXTENSIONS
from engine.sources.files.options import FileOptions


class WindowDialogs(QObject):
    """Says what was chosen in them, and leaves it to the window to act."""

    settings_chosen = Signal(Settings)

    def __init__(self, window: QWidget, session: LiveSession, library: Location) -> None:
        super().__init__(window)
        self._window, self._session, self._library = window, session, library
        self.current: QDialog | None = None
        self._whisper: WordsDialog | None = None

    def open_keys(self) -> None:
        self._open(KeysDialog(self._window))

    def open_settings(self) -> None:
        if isinstance(self.current, SettingsDialog) and self.current.isVisible():
            self.current.activateWindow()
            return
        session = self._session
        dialog = SettingsDialog(self._window, session.settings, session.look_for_devices, self._library)
        dialog.chosen.connect(self._settings_saved)
        dialog.finished.connect(session.find_words)  # the speech model may have been installed
        self._open(dialog)

    def _settings_saved(self, settings: Settings) -> None:
        before = self._session.status.input
        self.settings_chosen.emit(settings)
        now = self._session.status.input
        if now and not (before and (before.device, before.channel) == (now.device, now.channel)):
            self.open_setup()

    def open_setup(self) -> None:
        dialog = SetupDialog(self._window, self._session)
        dialog.chosen.connect(self.settings_chosen)
        self._open(dialog)

    def offer_whisper(self) -> None:
        if not self._whisper:  # it outlives other dialogs, since a download takes minutes
            self._whisper = WordsDialog(self._window)
            self._whisper.installed.connect(self._session.find_words)
        self._whisper.show()

    def choose_recordings(self, then: Callable[[list[Path]], None]) -> None:
        dialog = QFileDialog(self._window, "Open a recording")
        dialog.setNameFilters([f"Recordings ({' '.join('*' + each for each in EXTENSIONS)})", "All files (*)"])
        dialog.setOption(QFileDialog.Option.HideNameFilterDetails)
        dialog.setFileMode(QFileDialog.FileMode.ExistingFiles)
        dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
        self._open(dialog)

    def ask_rate(self, options: FileOptions, then: Callable[[FileOptions], None]) -> None:
        dialog = HeaderlessDialog(self._window, options.channels)
        dialog.accepted.connect(
            lambda: then(replace(options, rate_hz=dialog.rate.value(), channels=dialog.channels.value))
        )
        self._open(dialog)

    def close(self) -> None:
        for dialog in (self.current, self._whisper):
            if dialog:
                dialog.reject()

    def _open(self, dialog: QDialog) -> None:
        if self.current:
            self.current.reject()  # which lets it stop its timers and threads
            self.current.deleteLater()
        self.current = dialog
        dialog.show()
