"""A call on its time axis, with zoom, a cursor and a selection."""

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QScrollBar, QWidget

from engine.units import RATE_HZ
from widgets.review.lane_painter import LEFT_MARGIN, LanePainter
from widgets.theme import faded, theme

_LEAST_SECONDS = 0.1
_LEAST_SELECTION_SECONDS = 0.02
_BAR = 13


class Lanes(QWidget):
    """Shows what a `LanePainter` draws, and takes the mouse and the cursor keys. Times are in seconds."""

    marked = Signal()
    """The user moved the cursor or changed the selection."""

    def __init__(self) -> None:
        super().__init__()
        self.drawing: LanePainter | None = None
        self.length = self.span = _LEAST_SECONDS
        self.start = self.anchor = self.mark = 0.0
        """The selection runs between `anchor` and `mark`. Where they meet, that is the cursor."""
        self.playhead: float | None = None
        self._picture, self._pressed_x = QPixmap(), 0.0
        self._bar = QScrollBar(Qt.Orientation.Horizontal, self)
        self._bar.actionTriggered.connect(lambda _: self.look_at(self._bar.sliderPosition() / 1000, self.span))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Waveform, spectrogram, pitch, voices, readings and distress")
        self.setAccessibleDescription(
            "Left and Right move the cursor, and select with Shift. Up and Down select a turn"
        )
        self.setMinimumSize(360, 260)

    @property
    def selection(self) -> tuple[float, float] | None:
        first, last = sorted((self.anchor, self.mark))
        return (first, last) if last - first >= _LEAST_SELECTION_SECONDS else None

    def show_call(self, drawing: LanePainter | None) -> None:
        self.drawing, self.anchor, self.mark, self.playhead = drawing, 0.0, 0.0, None
        self.length = max(_LEAST_SECONDS, drawing.seconds if drawing else 0)
        self.look_at(0, self.length)

    def redraw(self) -> None:
        self._picture = QPixmap()
        self.update()

    def look_at(self, start: float, span: float) -> None:
        self.span = min(max(span, _LEAST_SECONDS), self.length)
        self.start = min(max(start, 0), self.length - self.span)
        self._bar.setRange(0, round((self.length - self.span) * 1000))
        self._bar.setPageStep(round(self.span * 1000))
        self._bar.setSingleStep(round(self.span * 100))
        self._bar.setValue(round(self.start * 1000))
        self._bar.setVisible(self.span < self.length)
        self.redraw()

    def zoom(self, factor: float, about: float | None = None) -> None:
        if about is None:
            about = (self.anchor + self.mark) / 2 if self.playhead is None else self.playhead
            about = about if self.start <= about <= self.start + self.span else self.start + self.span / 2
        span = min(max(self.span / factor, _LEAST_SECONDS), self.length)
        self.look_at(about - (about - self.start) * span / self.span, span)

    def fit(self) -> None:
        """The selection, or the whole call if that is already fitted."""
        first, last = self.selection or (0, self.length)
        before = (self.start, self.span)
        self.look_at(first - (last - first) * 0.05, (last - first) * 1.1)
        if (self.start, self.span) == before:
            self.look_at(0, self.length)

    def select(self, anchor: float, mark: float) -> None:
        self.anchor, self.mark = (min(max(time, 0), self.length) for time in (anchor, mark))
        self._reveal(self.mark, 0.5)
        self.update()
        self.marked.emit()

    def show_playhead(self, time: float | None) -> None:
        followed = self.playhead is None or self.start <= self.playhead <= self.start + self.span
        self.playhead = time
        if time is not None and followed:
            self._reveal(time, 0.02)
        self.update()

    def _reveal(self, time: float, share_before: float) -> None:
        if not self.start <= time <= self.start + self.span:
            self.look_at(time - self.span * share_before, self.span)

    def _select_turn(self, forward: bool) -> None:
        turns = self.drawing.result.turns if self.drawing else ()
        starts, here = np.array([turn.start_sample / RATE_HZ for turn in turns]), min(self.anchor, self.mark)
        after = starts > here if self.selection else starts >= here
        if len(found := np.flatnonzero(after if forward else starts < here)):
            turn = turns[found[0 if forward else -1]]
            self.select(turn.start_sample / RATE_HZ, turn.end_sample / RATE_HZ)

    def _time_at(self, x: float) -> float:
        return self.start + (x - LEFT_MARGIN) / (self.width() - LEFT_MARGIN) * self.span

    def _x_of(self, time: float) -> int:
        return round(LEFT_MARGIN + (time - self.start) / self.span * (self.width() - LEFT_MARGIN))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        extend, step = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier), self.span / 50
        here = self.mark if self.playhead is None or extend else self.playhead
        moves: dict[int, float] = {
            Qt.Key.Key_Left: here - step,
            Qt.Key.Key_Right: here + step,
            Qt.Key.Key_PageUp: here - self.span,
            Qt.Key.Key_PageDown: here + self.span,
            Qt.Key.Key_Home: 0,
            Qt.Key.Key_End: self.length,
        }
        if event.key() in moves:
            self.select(self.anchor if extend else moves[event.key()], moves[event.key()])
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._select_turn(event.key() == Qt.Key.Key_Down)
        else:
            event.ignore()

    def wheelEvent(self, event: QWheelEvent) -> None:
        notches = (event.angleDelta().y() or event.angleDelta().x()) / 120
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom(1.4**notches, self._time_at(event.position().x()))
        else:
            self.look_at(self.start - notches * self.span / 8, self.span)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_x = max(LEFT_MARGIN, event.position().x())
        time = self._time_at(self._pressed_x)
        self.select(self.anchor if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else time, time)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x = event.position().x()
        if abs(x - self._pressed_x) > 3 or self.selection:
            time = self._time_at(min(max(x, LEFT_MARGIN - 20), self.width() + 20))
            self._reveal(time, float(time > self.start))  # dragging past an edge scrolls
            self.select(self.anchor, time)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._bar.setGeometry(LEFT_MARGIN, self.height() - _BAR + 2, self.width() - LEFT_MARGIN, _BAR - 2)
        self.redraw()

    def changeEvent(self, event: QEvent) -> None:
        self.redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.drawing is None:
            return
        colours, box = theme(), QRectF(0, 0, self.width(), self.height() - _BAR)
        if self._picture.isNull() or self._picture.devicePixelRatio() != self.devicePixelRatioF():
            self._picture = QPixmap(self.size() * self.devicePixelRatioF())
            self._picture.setDevicePixelRatio(self.devicePixelRatioF())
            self._picture.fill(QColor(colours.card))
            with QPainter(self._picture) as painter:
                self.drawing.paint(painter, box, self.start, self.span)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setClipRect(box.adjusted(LEFT_MARGIN, 0, 0, 0))
            left, right = sorted(min(max(self._x_of(t), 0), self.width() + 2) for t in (self.anchor, self.mark))
            painter.fillRect(QRectF(left, 0, right - left, box.height()), faded(colours.accent, 0.16))
            for x in (left, right):
                painter.fillRect(QRectF(x, 0, 1, box.height()), colours.accent if self.hasFocus() else colours.muted)
            if self.playhead is not None:
                painter.fillRect(QRectF(self._x_of(self.playhead), 0, 2, box.height()), colours.text)
