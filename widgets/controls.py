"""Small pieces of the window: labels, cards, menus, buttons that show their key, and the bar of notices."""

import html
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QFrame,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QStyle,
    QStyleOptionButton,
    QWidget,
)

from widgets.layouts import column
from widgets.painting import CENTRE, paint_text
from widgets.symbols import paint_symbol
from widgets.theme import AMBER, application_icon, faded, text_width, theme

NamedActions = Mapping[str, Callable[[], object]]
"""What each button or entry of a menu says, and does."""


def plain_label(text: str = "", role: str | None = None, wrap: bool = False) -> QLabel:
    """A label that never takes users' text for markup. The roles are `title`, `heading`, `muted` and `problem`."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    return label


def plain_tool_tip(text: str) -> str:
    """Qt would take a file's name that looks like markup for markup."""
    return text and f"<p style='white-space: pre'>{html.escape(text)}</p>"


def logo(pixels: int) -> QLabel:
    return QLabel(pixmap=application_icon().pixmap(pixels))


def framed(layout: QLayout) -> QFrame:
    """A card with no heading."""
    frame = QFrame()
    frame.setProperty("role", "card")
    frame.setLayout(layout)
    return frame


def card(heading: str, content: QWidget) -> QFrame:
    return framed(column(plain_label(heading, "muted"), content, grow=content, margins=(14, 10, 14, 8)))


def button(text: str, action: Callable[[], object], role: str | None = None) -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(True)  # Enter presses the button that has the focus
    made.clicked.connect(lambda: action())
    return made


def pop_up(below: QWidget, choices: NamedActions, heading: str = "") -> None:
    """A menu under a button, with its first choice ready for Enter."""
    menu = QMenu(below)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if heading:
        menu.addAction(heading).setEnabled(False)
        menu.addSeparator()
    actions = [menu.addAction(text, action) for text, action in choices.items()]
    corner = below.mapToGlobal(below.rect().bottomRight())
    corner.setX(corner.x() - menu.sizeHint().width())
    menu.popup(corner)
    menu.setActiveAction(actions[0])


class KeyButton(QPushButton):
    """A button that shows the key that does the same. With no key it is small. A click leaves the focus alone."""

    def __init__(self, text: str, key: str, explanation: str, modifier: str = "") -> None:
        super().__init__(text)
        self.key = key
        self._state = (True, False)
        self.setToolTip(explanation)
        self.setAccessibleDescription(f"{explanation}. Key: {modifier}{key}" if key else explanation)
        self.setProperty("role", None if key else "small")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_state(self, usable: bool, lit: bool = False) -> None:
        if (usable, lit) != self._state:
            self._state = (usable, lit)
            self.setEnabled(usable)
            self.setCheckable(lit)
            self.setChecked(lit)
            self.update()

    def nextCheckState(self) -> None:
        """Only `show_state` lights it."""

    def _key_width(self) -> int:
        return max(18, text_width(self.key, 11, True) + 8)

    def sizeHint(self) -> QSize:
        if not self.key:
            return QSize(text_width(self.text(), 11) + 6, 22)
        return QSize(text_width(self.text(), 13) + self._key_width() + 27, 34)

    def minimumSizeHint(self) -> QSize:
        return QSize(self._key_width() + 44, 34) if self.key else self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.key:
            super().paintEvent(event)
            return
        colours, option = theme(), QStyleOptionButton()
        self.initStyleOption(option)
        ink = QColor(colours.text) if self.isEnabled() else faded(colours.muted, 0.55)
        with QPainter(self) as painter:
            self.style().drawControl(QStyle.ControlElement.CE_PushButtonBevel, option, painter, self)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            cap = QRectF(8.5, self.height() // 2 - 8.5, self._key_width(), 18)
            painter.setPen(faded(colours.muted, 0.7 if self.isEnabled() else 0.3))
            painter.setBrush(QColor(colours.accent) if self.isChecked() else Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(cap, 4, 4)
            key_ink = colours.on_accent if self.isChecked() else ink
            paint_text(painter, cap, self.key, key_ink, 11, True, CENTRE)
            paint_text(painter, QRectF(self.rect()).adjusted(cap.right() + 7, 0, -3, 0), self.text(), ink)


class NoticeBar(QWidget):
    """Problems, a line each. They never take the focus, and they go when their cause does."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: tuple[str, ...] = ()
        self.setAccessibleName("Notices")
        self._label = plain_label(wrap=True)
        self.setLayout(column(self._label, margins=(38, 7, 12, 7)))
        self.hide()

    def show_lines(self, lines: Sequence[str]) -> None:
        if tuple(lines) != self.lines:
            self.lines = tuple(lines)
            self._label.setText("\n".join(lines))
            self.setVisible(bool(lines))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(faded(AMBER, 0.7))
            painter.setBrush(faded(AMBER, 0.16))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
            paint_symbol(painter, QRectF(13, 7, 16, 16), None, QColor(theme().text))
