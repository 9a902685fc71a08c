"""The scrolling pitch contour of a call in progress."""

import time
from collections.abc import Sequence

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QRectF, Qt, QTimer
from PySide6.QtGui import QBrush, QColor, QPainter, QPen
from PySide6.QtWidgets import QFrame, QGraphicsPathItem, QGraphicsRectItem

from engine.schema.record import Gap
from engine.schema.timeline import Timeline
from engine.schema.voices import Voice
from engine.units import FRAME_SAMPLES, FRAME_SECONDS, RATE_HZ, to_frames
from widgets.contour import RANGE_KEY_WIDTH, TICKS_HZ, contour_paths, contour_pen, height_of, paint_range_key
from widgets.theme import faded, font, theme

SPAN_SECONDS = 10
FRAMES_PER_SECOND = 30
_COAST_SECONDS = 0.2
LEFT_MARGIN, RIGHT_MARGIN = 52, RANGE_KEY_WIDTH + 4
"""Around the time axis, which the lanes above it share."""
_BOTTOM, _TOP = 22, 4


class PitchPlot(pg.GraphicsView):
    """The last ten seconds of pitch. The axes are drawn once, and between updates the lines only slide."""

    def __init__(self) -> None:
        super().__init__(background=None)
        self.setAccessibleName("Pitch contour")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAcceptDrops(False)
        self.setMouseTracking(False)
        self.setAntialiasing(True)
        self.setMinimumHeight(130)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # or the card under it is painted too
        self.setCacheMode(self.CacheModeFlag.CacheBackground)
        self._view = pg.ViewBox(enableMouse=False, enableMenu=False, defaultPadding=0)
        self._view.setRange(xRange=(-SPAN_SECONDS, 0), yRange=(0, 1))
        self.addItem(self._view)
        self._call = QGraphicsPathItem()  # only a parent; pyqtgraph's own group runs Python each time that it moves
        self._view.addItem(self._call, ignoreBounds=True)
        self.lines: list[QGraphicsPathItem] = []
        self._gaps: list[QGraphicsRectItem] = []
        self._end_seconds = self._now_seconds = self._updated_at = 0.0
        self._timer = QTimer(self, interval=1000 // FRAMES_PER_SECOND, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._slide)

    def show_call(self, timeline: Timeline | None, voices: Sequence[Voice], gaps: Sequence[Gap], moving: bool) -> None:
        stop = timeline.frame_count if timeline else 0
        first = stop - to_frames(SPAN_SECONDS)
        paths = list(contour_paths(timeline, first, stop)) if timeline else []
        recent_gaps = [gap for gap in gaps[-20:] if gap.end_sample > first * FRAME_SAMPLES]
        self._resize(self.lines, len(paths), QGraphicsPathItem)
        self._resize(self._gaps, len(recent_gaps), QGraphicsRectItem)
        for line, (voice, path) in zip(self.lines, paths, strict=True):
            line.setPen(contour_pen(voice, 2.5 * self.devicePixelRatioF(), voices))
            line.setPath(path)
        for box, gap in zip(self._gaps, recent_gaps, strict=True):
            box.setPen(QPen(Qt.PenStyle.NoPen))
            box.setBrush(QBrush(faded(theme().danger, 0.22)))
            box.setRect(gap.start_sample / RATE_HZ, 0, (gap.end_sample - gap.start_sample) / RATE_HZ, 1)
        end_seconds = stop * FRAME_SECONDS
        if end_seconds != self._end_seconds:
            self._updated_at = time.monotonic()
        if not moving or abs(end_seconds - self._now_seconds) > _COAST_SECONDS:
            self._now_seconds = end_seconds
        self._end_seconds = end_seconds
        if not (moving and (paths or recent_gaps)):
            self._timer.stop()
            self._call.setPos(-self._now_seconds, 0)
        elif not self._timer.isActive():
            self._timer.start()
            self._slide()

    def _resize(self, items: list, count: int, kind: type) -> None:
        while len(items) > count:
            self.scene().removeItem(items.pop())
        while len(items) < count:
            items.append(kind(self._call))

    def _slide(self) -> None:
        waited = time.monotonic() - self._updated_at
        if waited > _COAST_SECONDS:
            self._timer.stop()
        self._now_seconds = max(self._now_seconds, self._end_seconds + min(waited, _COAST_SECONDS))
        self._call.setPos(-self._now_seconds, 0)

    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(LEFT_MARGIN, _TOP, -RIGHT_MARGIN, -_BOTTOM)

    def resizeEvent(self, event: object) -> None:
        super().resizeEvent(event)
        if hasattr(self, "_view"):  # pyqtgraph's constructor calls this too
            self._view.setGeometry(self._area())

    def changeEvent(self, event: QEvent) -> None:
        self.resetCachedContent()  # the theme may have changed
        super().changeEvent(event)

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        """Qt keeps the result until the size changes."""
        area, align = self._area(), Qt.AlignmentFlag
        painter.fillRect(exposed, theme().card)
        painter.setFont(font(11))
        painter.setPen(QColor(theme().muted))
        grid = faded(theme().border, 0.55)
        for hz in TICKS_HZ:
            y = round(area.bottom() - float(height_of(hz)) * area.height())
            painter.fillRect(QRectF(area.left(), y, area.width(), 1), grid)
            painter.drawText(QRectF(0, y - 8, LEFT_MARGIN - 8, 16), align.AlignRight | align.AlignVCenter, f"{hz} Hz")
        for ago in range(0, SPAN_SECONDS, 2):
            x = round(area.right() - ago / SPAN_SECONDS * area.width()) - 1
            painter.fillRect(QRectF(x, area.top(), 1, area.height()), grid)
            box = QRectF(x - (40 if ago else 80), area.bottom() + 5, 80, 16)
            painter.drawText(box, align.AlignHCenter if ago else align.AlignRight, f"−{ago} s" if ago else "now")
        paint_range_key(painter, QRectF(area.right() + 4, area.top(), RANGE_KEY_WIDTH, area.height()))
