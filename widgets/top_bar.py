"""The bar across the top of the window."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QLabel, QMenu, QPushButton, QWidget

from widgets.theme import application_icon, plain_label


class TopBar(QWidget):
    """A tab for each page, and the buttons that work on all of them."""

    page_chosen = Signal(int)

    def __init__(self, pages: Sequence[str]) -> None:
        super().__init__()
        self._pages = pages
        self._state = (0, False)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self._row.setSpacing(4)
        logo = QLabel()
        logo.setPixmap(application_icon().pixmap(26))
        self._row.addWidget(logo)
        self._row.addWidget(plain_label(" Callerscope", "heading"))
        self._row.addSpacing(20)
        self.tabs = [self._add(name) for name in pages]
        group = QButtonGroup(self)
        for index, tab in enumerate(self.tabs):
            tab.setCheckable(True)
            tab.setMinimumWidth(108)  # room for a count, so that the tabs stay where they are
            group.addButton(tab, index)
        group.idClicked.connect(self.page_chosen)
        self._row.addStretch()
        self.stop = self._add("Stop playing", role=None)
        self.stop.setToolTip("Esc")
        self.stop.hide()
        self.demo, self.open, self.theme = self._add("Demo"), self._add("Open"), self._add("Theme")
        self.setup, self.settings, self.keys = self._add("Set-up"), self._add("Settings"), self._add("Keys")
        self.strip = self._add("Strip", role=None)
        self.demo_menu = QMenu(self)
        self.demo.clicked.connect(lambda: self.demo_menu.popup(self.demo.mapToGlobal(self.demo.rect().bottomLeft())))

    def _add(self, text: str, role: str | None = "tab") -> QPushButton:
        button = QPushButton(text)
        button.setProperty("role", role)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # each has a key, and a stray Tab and Enter must not press it
        self._row.addWidget(button)
        return button

    def show_page(self, index: int) -> None:
        self.tabs[index].setChecked(True)

    def show_state(self, calls: int, playing: bool) -> None:
        """The second tab counts the calls in progress."""
        if (calls, playing) != self._state:
            self._state = (calls, playing)
            self.tabs[1].setText(f"{self._pages[1]} · {calls}" if calls else self._pages[1])
            self.stop.setVisible(playing)
