"""Small pieces of the window: cards, buttons that show their key, and the strip of notices."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QPushButton, QStyle, QStyleOptionButton, QVBoxLayout, QWidget

from widgets.painting import paint_text
from widgets.symbols import paint_symbol
from widgets.theme import AMBER, faded, font, plain_label, theme


def card(heading: str, *contents: QWidget) -> QFrame:
    frame = QFrame()
    frame.setProperty("role", "card")
    layout = QVBoxLayout(frame)
    layout.setContentsMargins(14, 10, 14, 8)
    layout.setSpacing(6)
    layout.addWidget(plain_label(heading, "muted"))
    for content in contents:
        layout.addWidget(content, 1)
    return frame


def button(text: str, action: Callable[[], object], role: str | None = None) -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(True)  # Enter presses the button that has the focus
    made.clicked.connect(lambda: action())
    return made


class KeyButton(QPushButton):
    """A button that shows the key that does the same. With no key it is small. A click leaves the focus alone."""

    def __init__(self, text: str, key: str, explanation: str, modifier: str = "") -> None:
        super().__init__(text)
        self.key = key
        self.state = (True, False)
        self.setToolTip(explanation)
        self.setAccessibleDescription(f"{explanation}. Key: {modifier}{key}" if key else explanation)
        self.setProperty("role", None if key else "small")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_state(self, usable: bool, lit: bool) -> None:
        if (usable, lit) != self.state:
            self.state = (usable, lit)
            self.setEnabled(usable)
            self.setCheckable(lit)
            self.setChecked(lit)
            self.update()

    def nextCheckState(self) -> None:
        """Only `show_state` lights it."""

    def _key_width(self) -> int:
        return max(18, QFontMetrics(font(11, True)).horizontalAdvance(self.key) + 8)

    def sizeHint(self) -> QSize:
        if not self.key:
            return QSize(QFontMetrics(font(11)).horizontalAdvance(self.text()) + 6, 22)
        return QSize(QFontMetrics(font(13)).horizontalAdvance(self.text()) + self._key_width() + 27, 34)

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
            paint_text(painter, cap, self.key, key_ink, 11, True, Qt.AlignmentFlag.AlignHCenter)
            paint_text(painter, QRectF(self.rect()).adjusted(cap.right() + 7, 0, -3, 0), self.text(), ink)


class NoticeBar(QWidget):
    """Problems, a line each. They never take the focus, and they go when their cause does."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: tuple[str, ...] = ()
        self.setAccessibleName("Notices")
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(38, 7, 12, 7)
        self._label = plain_label(wrap=True)
        self._layout.addWidget(self._label)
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
