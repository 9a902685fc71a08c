"""What a page shows while it has no call: what it is for, and what can be done next."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from widgets.controls import button
from widgets.theme import application_icon, plain_label

WelcomeCard = tuple[str, str, str, Callable[[], object]]
"""A card's title and text, and its button's words and action."""

_CAUTION = "The reading is an aid. What callers say of themselves wins, and it must never decide priority or dispatch."


class WelcomePage(QWidget):
    """A card for each offer. The first has the focus."""

    def __init__(self, title: str, purpose: str, *offers: WelcomeCard) -> None:
        super().__init__()
        self.purpose, self.cards = plain_label(purpose, "muted"), QWidget()
        self.buttons: list[QPushButton] = []
        row = QHBoxLayout(self.cards)
        row.setSpacing(14)
        for heading, text, words, action in offers:
            self.buttons.append(button(words, action, None if self.buttons else "primary"))
            frame = QFrame()
            frame.setProperty("role", "card")
            frame.setFixedSize(276, 176)
            inside = QVBoxLayout(frame)
            inside.setContentsMargins(20, 18, 20, 20)
            inside.addWidget(plain_label(heading, "heading"))
            inside.addWidget(plain_label(text, "muted", wrap=True))
            inside.addStretch()
            inside.addWidget(self.buttons[-1])
            row.addWidget(frame)

        logo = QLabel()
        logo.setPixmap(application_icon().pixmap(64))
        layout = QVBoxLayout(self)
        layout.addStretch(3)
        parts = (logo, plain_label(title, "title"), self.purpose, self.cards, plain_label(_CAUTION, "muted"))
        for part, space in zip(parts, (8, 0, 16, 16, 0), strict=True):
            layout.addWidget(part, 0, Qt.AlignmentFlag.AlignHCenter)
            layout.addSpacing(space)
        layout.addStretch(4)
        self.setFocusProxy(self.buttons[0])
