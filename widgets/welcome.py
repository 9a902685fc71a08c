"""What a page shows while it has no call: what it is for, and what can be done next."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton, QVBoxLayout, QWidget

from widgets.controls import button, framed, logo, plain_label
from widgets.layouts import column, panel, row

_CAUTION = "The reading is an aid. What callers say of themselves wins, and it must never decide priority or dispatch."


class WelcomeCard(NamedTuple):
    """Something that the user can do next."""

    heading: str
    text: str
    button_text: str
    action: Callable[[], object]


class WelcomePage(QWidget):
    """A title and a row of cards. The first card's button has the focus."""

    def __init__(self, title: str, purpose: str, *cards: WelcomeCard) -> None:
        super().__init__()
        self.buttons = [
            button(card.button_text, card.action, "primary" if card is cards[0] else None) for card in cards
        ]
        self.cards = panel(row(*map(_frame, cards, self.buttons), spacing=14, margins=(9, 9, 9, 9)))
        layout = QVBoxLayout(self)
        layout.addStretch(3)
        heading, about = plain_label(title, "title"), plain_label(purpose, "muted")
        for part, space in (
            (logo(64), 8),
            (heading, 0),
            (about, 16),
            (self.cards, 16),
            (plain_label(_CAUTION, "muted"), 0),
        ):
            layout.addWidget(part, 0, Qt.AlignmentFlag.AlignHCenter)
            layout.addSpacing(space)
        layout.addStretch(4)
        self.setFocusProxy(self.buttons[0])


def _frame(card: WelcomeCard, its_button: QPushButton) -> QFrame:
    heading, text = plain_label(card.heading, "heading"), plain_label(card.text, "muted", wrap=True)
    frame = framed(column(heading, text, None, its_button, margins=(20, 18, 20, 20)))
    frame.setFixedSize(276, 176)
    return frame
