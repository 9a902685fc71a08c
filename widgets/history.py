"""The call so far: how sure the reading was, and who spoke when."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.schema.timeline import NO_VOICE, Timeline
from engine.schema.voices import ANSWERS
from engine.units import FRAME_SAMPLES, FRAME_SECONDS, to_frames
from widgets.painting import RIGHT, paint_text
from widgets.theme import faded, theme
from widgets.wording import clock

_LEAST_FRAMES, _MOST_FRAMES = to_frames(30), to_frames(120)
_LEFT, _LANE, _FOOT = 52, 12, 17
_PAUSE_FRAMES = to_frames(0.3)
_FLOOR = 1 / len(ANSWERS)


class History(QWidget):
    """Shows the last two minutes at most, so a long call costs no more to draw than a short one."""

    def __init__(self) -> None:
        super().__init__()
        self._timeline: Timeline | None = None
        self._gaps: Sequence[tuple[int, int]] = ()
        self.setAccessibleName("Confidence and voices over time")
        self.setMinimumHeight(76)

    def show_call(self, timeline: Timeline | None, gaps: Sequence[tuple[int, int]] = ()) -> None:
        if timeline or self._timeline:
            self._timeline, self._gaps = timeline, gaps
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, timeline = theme(), self._timeline or Timeline()
        stop = timeline.frame_count
        first = max(0, stop - _MOST_FRAMES)
        frames = max(_LEAST_FRAMES, stop - first)
        plot = QRectF(_LEFT, 7, self.width() - _LEFT, self.height() - 7 - _FOOT - _LANE - 7)
        lane = QRectF(_LEFT, plot.bottom() + 6, plot.width(), _LANE)

        def span(area: QRectF, start: int, end: int) -> QRectF:
            left, right = (round(plot.width() * (max(frame, first) - first) / frames) for frame in (start, end))
            return QRectF(_LEFT + left, area.top(), right - left, area.height())

        def y_of(confidence: float) -> int:
            return round(plot.bottom() - (confidence - _FLOOR) / (1 - _FLOOR) * plot.height())

        with QPainter(self) as painter:
            for level in (0.5, 1.0):
                painter.fillRect(QRectF(_LEFT, y_of(level), plot.width(), 1), faded(colours.border, 0.55))
                box = QRectF(0, y_of(level) - 8, _LEFT - 8, 16)
                paint_text(painter, box, f"{level:.0%}", colours.muted, 11, align=RIGHT)
            paint_text(painter, QRectF(0, lane.top() - 2, _LEFT - 8, 16), "Voice", colours.muted, 11, align=RIGHT)
            foot = QRectF(_LEFT, lane.bottom() + 2, plot.width(), _FOOT - 2)
            paint_text(painter, foot, clock(first * FRAME_SECONDS), colours.muted, 11)
            paint_text(painter, foot, clock((first + frames) * FRAME_SECONDS), colours.muted, 11, align=RIGHT)
            painter.fillRect(lane, colours.raised)

            since = bisect_right(timeline.readings, first * FRAME_SAMPLES, key=lambda moment: moment.sample)
            moments = timeline.readings[max(0, since - 1) :]
            edges = [moment.sample // FRAME_SAMPLES for moment in moments] + [stop]
            for moment, (start, end) in zip(moments, pairwise(edges), strict=True):
                if confidence := moment.reading.confidence:
                    label = moment.reading.label
                    colour = colours.label_colour(label) if label in ANSWERS else colours.muted
                    box = span(plot, start, end)
                    box.setTop(y_of(confidence))
                    painter.fillRect(box, faded(colour, 0.2))
                    box.setHeight(2)
                    painter.fillRect(box, colour)

            rows = len(timeline.voice_ids)
            for row, ids in enumerate(timeline.voice_ids[:, first:]):
                area = QRectF(lane.left(), lane.top() + row * _LANE / rows, lane.width(), _LANE / rows)
                spoken = np.flatnonzero(ids != NO_VOICE)
                breaks = np.flatnonzero((np.diff(spoken) > _PAUSE_FRAMES) | (np.diff(ids[spoken]) != 0)) + 1
                for run in filter(len, np.split(spoken, breaks)):
                    box = span(area, first + run[0], first + run[-1] + 1)
                    painter.fillRect(box, colours.voice_colour(int(ids[run[0]])))
            for start, end in self._gaps[-50:]:
                painter.fillRect(span(plot.united(lane), start, end), faded(colours.danger, 0.3))
