"""The window at its smallest, to lie beside the dispatch program."""

from PySide6.QtCore import QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QCloseEvent, QMouseEvent, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from app.live import describe
from app.live.actions import CallActions
from app.live.key_bar import KeyBar
from app.live.session import LiveSession
from engine.schema.wording import clock
from widgets.contour import paint_recent_contour
from widgets.controls import KeyButton, plain_tool_tip
from widgets.painting import RIGHT, paint_text
from widgets.tags import Emphasis, Tag, paint_tags
from widgets.theme import theme

WIDTH, HEIGHT = 480, 80
_TIMER, _CONTOUR = QRectF(366, 3, 108, 16), QRectF(366, 20, 108, 32)


class Strip(QWidget):
    """A small window with the reading, always on top and never given the keyboard. Dragging moves it."""

    full_window_wanted = Signal()

    def __init__(self, session: LiveSession, actions: CallActions) -> None:
        kind = Qt.WindowType
        super().__init__(None, kind.FramelessWindowHint | kind.WindowStaysOnTopHint | kind.WindowDoesNotAcceptFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setAttribute(Qt.WidgetAttribute.WA_AlwaysShowToolTips)
        self.setWindowTitle("Callerscope strip")
        self.setAccessibleName("Reading")
        self.setFixedSize(WIDTH, HEIGHT)
        self._session, self._actions, self._grip = session, actions, QPoint()
        self.headline = describe.headline(session)
        self.tags: tuple[Tag, ...] = ()
        self.keys, self.full = KeyBar(session, actions, small=True), KeyButton("Full", "", "Open the full window")
        self.full.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.full.clicked.connect(self.full_window_wanted)
        if row := self.keys.layout():
            row.addWidget(self.full)
        self.keys.setParent(self)
        self.keys.setGeometry(4, 55, WIDTH - 8, 22)
        session.changed.connect(self._refresh)
        session.advanced.connect(self._refresh_contour)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if self.isVisible():
            notices, symbol = describe.notices(self._session), self.headline.symbol
            self.headline = describe.headline(self._session)
            first = notices[:1] or ["Leaving out your speech"] * self._actions.own_speech
            self.tags = (*(Tag(text, Emphasis.NOTICE) for text in first), *self.headline.tags)
            self.setAccessibleDescription(self.headline.spoken)
            self.setToolTip(plain_tool_tip("\n".join([*notices, *(tag.text for tag in self.headline.tags)])))
            self.keys.refresh()
            # The buttons are painted again only when the edge around them changes colour.
            self.update(0, 0, WIDTH, self.keys.y() if symbol is self.headline.symbol else HEIGHT)

    def _refresh_contour(self) -> None:
        self.update(_CONTOUR.toRect().adjusted(-2, -2, 2, 2))  # the line overhangs its box

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, headline, call = theme(), self.headline, self._session.shown
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), headline.colour if headline.stands_out else colours.muted)
            painter.fillRect(self.rect().adjusted(1, 1, -1, -1), colours.card)
            line = QRectF(9, 3, _CONTOUR.left() - 15, 28)
            line.setLeft(headline.paint_line(painter, line, 21) + 10)
            paint_text(painter, line.translated(0, 2), headline.summary, colours.muted, 12)
            under = QRectF(8, 32, _CONTOUR.left() - 14, 20)
            if self.tags:
                paint_tags(painter, under, self.tags, 11, short=True)
            else:
                heading = describe.heading(self._session)
                paint_text(painter, under, heading.note or headline.detail, colours.muted, 11)
            if call:
                paint_text(painter, _TIMER, "" if call.origin.real else call.origin.upper(), colours.warning, 10, True)
                paint_text(painter, _TIMER, clock(call.seconds), colours.text, 12, True, RIGHT)
                paint_recent_contour(painter, _CONTOUR, call.timeline, call.standing()[1])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position().toPoint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.move(event.globalPosition().toPoint() - self._grip)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Closing it from the task bar must not leave calls running with no window."""
        if event.spontaneous():
            event.ignore()
            self.full_window_wanted.emit()
