"""The one key that acts for as long as it is held."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from app.live.actions import CallActions


class OwnSpeechKey(QObject):
    """Leaves the operator's voice out while Alt+O is down in a window."""

    def __init__(self, window: QWidget, actions: CallActions) -> None:
        super().__init__(window)
        self.enabled = True
        self._actions, self._held = actions, False
        window.installEventFilter(self)

    def eventFilter(self, window: QObject, event: QEvent) -> bool:
        if event.type() is QEvent.Type.WindowDeactivate:
            self._release()  # the release would go to another window, and the caller would be left out for good
        elif isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_O and not event.isAutoRepeat():
            with_alt = event.modifiers() == Qt.KeyboardModifier.AltModifier
            if event.type() is QEvent.Type.KeyRelease:
                self._release()
            elif event.type() is QEvent.Type.KeyPress and with_alt and self.enabled:
                self._held = True
                self._actions.set_own_speech(True)
        return False

    def _release(self) -> None:
        """A foot pedal may be holding it instead."""
        if self._held:
            self._held = False
            self._actions.set_own_speech(False)
