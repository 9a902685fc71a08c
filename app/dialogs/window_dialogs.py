"""The main window's dialogs."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from app.dialogs.headerless_dialog import HeaderlessDialog
from app.dialogs.host import DialogHost
from app.dialogs.keys_dialog import KeysDialog
from app.dialogs.settings_dialog import SettingsDialog
from app.dialogs.setup_dialog import SetupDialog
from app.dialogs.words_dialog import WordsDialog
from app.live.session import LiveSession
from app.settings import Settings
from engine.schema.location import Location
from engine.sources.files.options import FileOptions


class WindowDialogs(DialogHost):
    """Opens each of them. It passes new settings on, and leaves it to the window to apply them."""

    settings_chosen = Signal(Settings)

    def __init__(self, window: QWidget, session: LiveSession, library: Location) -> None:
        super().__init__(window)
        self._session, self._library = session, library
        self._whisper: WordsDialog | None = None

    def open_keys(self) -> None:
        self.show(KeysDialog(self.owner))

    def open_settings(self) -> None:
        if isinstance(self.current, SettingsDialog) and self.current.isVisible():
            self.current.activateWindow()
            return
        session = self._session
        dialog = SettingsDialog(self.owner, session.settings, session.look_for_devices, self._library)
        dialog.chosen.connect(self._settings_saved)
        dialog.finished.connect(session.find_words)  # the speech model may have been installed
        self.show(dialog)

    def _settings_saved(self, settings: Settings) -> None:
        before = self._session.status.input
        self.settings_chosen.emit(settings)
        now = self._session.status.input
        if now and not (before and (before.device, before.channel) == (now.device, now.channel)):
            self.open_setup()

    def open_setup(self) -> None:
        dialog = SetupDialog(self.owner, self._session)
        dialog.chosen.connect(self.settings_chosen)
        self.show(dialog)

    def offer_whisper(self) -> None:
        if not self._whisper:  # it outlives other dialogs, since a download takes minutes
            self._whisper = WordsDialog(self.owner)
            self._whisper.installed.connect(self._session.find_words)
        self._whisper.show()

    def ask_rate(self, options: FileOptions, then: Callable[[FileOptions], None]) -> None:
        dialog = HeaderlessDialog(self.owner, options.channels)
        dialog.accepted.connect(
            lambda: then(replace(options, rate_hz=dialog.rate.value(), channels=dialog.channels.entered))
        )
        self.show(dialog)

    def close(self) -> None:
        self.close_current()
        if self._whisper:
            self._whisper.reject()
