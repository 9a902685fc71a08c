"""A line at the foot of the workspace: progress, an outcome, or a question. Nothing here is modal."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QProgressBar, QPushButton, QWidget

from widgets.controls import NamedActions, button, plain_label
from widgets.layouts import row

_STEPS = 1000
_FADE_MILLISECONDS = 8000


class Banner(QFrame):
    """One message, with its buttons and perhaps a progress bar."""

    closed = Signal()
    """Sent only if it had the focus, which must now go elsewhere."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setAccessibleName(name)
        self.label, self.bar = plain_label(wrap=True), QProgressBar()
        self.buttons: dict[str, QPushButton] = {}
        self._controls: list[QWidget] = []
        self._closes_on_escape = False
        self.bar.setTextVisible(False)
        self.bar.setFixedSize(260, 8)
        self._row = row(self.label, self.bar, 6, plain_label("F6", "muted"), 2, grow=self.label, margins=(14, 5, 6, 5))
        self.setLayout(self._row)
        self.setToolTip("F6 goes to these buttons")
        self._fading = QTimer(self, interval=_FADE_MILLISECONDS, singleShot=True)
        self._fading.timeout.connect(self.dismiss)
        self.hide()

    def say(
        self,
        text: str,
        choices: NamedActions | None = None,
        close_text: str | None = "Close",
        fields: Sequence[QWidget] = (),
    ) -> None:
        """Any button closes it. The last, with `close_text`, does only that, as Esc does."""
        self.dismiss()
        self.label.setText(text)
        self.setAccessibleDescription(text)
        self.bar.hide()
        self._closes_on_escape, actions = bool(close_text), dict(choices or {})
        if close_text:
            actions[close_text] = self.dismiss
        for name, action in actions.items():
            self.buttons[name] = button(name, partial(self._choose, action))
            self.buttons[name].setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._controls = [*fields, *self.buttons.values()]
        for each in self._controls:
            self._row.addWidget(each)
            each.show()
        self.show()

    def _choose(self, action: Callable[[], object]) -> None:
        self.dismiss()
        action()

    def first_control(self) -> QWidget | None:
        return self._controls[0] if self._controls else None

    def show_progress(self, text: str, share: float | None) -> None:
        self.label.setText(text)
        self.bar.setRange(0, 0 if share is None else _STEPS)
        self.bar.setValue(round((share or 0) * _STEPS))
        self.bar.show()

    def fade(self) -> None:
        """Closes it after a few seconds."""
        self._fading.start()

    def dismiss(self) -> None:
        self._fading.stop()
        if any(each.hasFocus() for each in self._controls):
            self.closed.emit()
        self.hide()
        for each in self._controls:
            each.hide()
            each.deleteLater()
        self._controls, self.buttons = [], {}

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._closes_on_escape:
            self.dismiss()
        else:
            event.ignore()
