"""The bar across the top of the window."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QMenu, QPushButton, QWidget

from widgets.controls import logo, plain_label
from widgets.layouts import row


def _button(text: str, role: str | None = "tab") -> QPushButton:
    button = QPushButton(text)
    button.setProperty("role", role)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # each has a key, and a stray Tab and Enter must not press it
    return button


class TopBar(QWidget):
    """A tab for each page, and the buttons that work on all of them."""

    page_chosen = Signal(int)

    def __init__(self, pages: Sequence[str]) -> None:
        super().__init__()
        self._pages = pages
        self._state = (0, False)
        self.tabs = [_button(name) for name in pages]
        group = QButtonGroup(self)
        for index, tab in enumerate(self.tabs):
            tab.setCheckable(True)
            tab.setMinimumWidth(108)  # room for a count, so that the tabs stay where they are
            group.addButton(tab, index)
        group.idClicked.connect(self.page_chosen)
        self.stop = _button("Stop playing", role=None)
        self.stop.setToolTip("Esc")
        self.stop.hide()
        self.demo, self.open, self.theme = _button("Demo"), _button("Open"), _button("Theme")
        self.setup, self.settings, self.keys = _button("Set-up"), _button("Settings"), _button("Keys")
        self.strip = _button("Strip", role=None)
        name = plain_label(" Callerscope", "heading")
        buttons = (self.stop, self.demo, self.open, self.theme, self.setup, self.settings, self.keys, self.strip)
        self.setLayout(row(logo(26), name, 20, *self.tabs, None, *buttons, spacing=4))
        self.demo_menu = QMenu(self)
        self.demo.clicked.connect(lambda: self.demo_menu.popup(self.demo.mapToGlobal(self.demo.rect().bottomLeft())))

    def show_page(self, index: int) -> None:
        self.tabs[index].setChecked(True)

    def show_state(self, calls: int, playing: bool) -> None:
        """The second tab counts the calls in progress."""
        if (calls, playing) != self._state:
            self._state = (calls, playing)
            self.tabs[1].setText(f"{self._pages[1]} · {calls}" if calls else self._pages[1])
            self.stop.setVisible(playing)
