"""The call so far: how sure the reading was, and who spoke when."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.schema.record import Gap
from engine.schema.timeline import Timeline
from engine.schema.voices import Voice
from engine.schema.wording import clock
from widgets.call_lanes import paint_gaps, paint_reading_lane, paint_voice_lane
from widgets.painting import RIGHT, paint_text
from widgets.theme import theme

_LEAST_SECONDS, _MOST_SECONDS = 30, 120
_LEFT, _ROW, _FOOT = 52, 16, 17


class RecentLanes(QWidget):
    """The reading and voice lanes of a call in progress, over its last two minutes at most."""

    def __init__(self) -> None:
        super().__init__()
        self._timeline: Timeline | None = None
        self._voices: Sequence[Voice] = ()
        self._gaps: Sequence[Gap] = ()
        self.setAccessibleName("Confidence and voices over time")
        self.setMinimumHeight(76)

    def show_call(self, timeline: Timeline | None, voices: Sequence[Voice] = (), gaps: Sequence[Gap] = ()) -> None:
        if timeline or self._timeline:
            self._timeline, self._voices, self._gaps = timeline, voices, gaps
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        muted, timeline, width = theme().muted, self._timeline or Timeline(), self.width() - _LEFT
        start = max(0.0, timeline.seconds - _MOST_SECONDS)
        edges = np.linspace(start, max(_LEAST_SECONDS, timeline.seconds), width + 1)
        voice_height = _ROW * min(2, len(timeline.voice_ids))
        readings = QRectF(_LEFT, 2, width, self.height() - _FOOT - voice_height - 7)
        voices = QRectF(_LEFT, readings.bottom() + 5, width, voice_height)
        foot = QRectF(_LEFT, voices.bottom() + 2, width, _FOOT - 2)
        with QPainter(self) as painter:
            for lane, name in ((readings, "Reading"), (voices, "Voice")):
                paint_text(painter, QRectF(0, lane.top(), _LEFT - 5, lane.height()), name, muted, 11, align=RIGHT)
            paint_text(painter, foot, clock(edges[0]), muted, 11)
            paint_text(painter, foot, clock(edges[-1]), muted, 11, align=RIGHT)
            paint_reading_lane(painter, readings, edges, timeline, self._voices)
            paint_voice_lane(painter, voices, edges, timeline, self._voices)
            paint_gaps(painter, readings.united(voices), edges, self._gaps[-50:])
