"""What the reading was, and who spoke, on the time axis of the pitch contour below."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from engine.schema.record import Gap
from engine.schema.timeline import Timeline
from engine.schema.voices import Voice
from widgets.call_lanes import paint_gaps, paint_reading_lane, paint_voice_lane
from widgets.painting import RIGHT, paint_text
from widgets.pitch_plot import LEFT_MARGIN, RIGHT_MARGIN, SPAN_SECONDS
from widgets.theme import theme

_LANE, _GAP = 34, 4


class RecentLanes(QWidget):
    """The reading and voice lanes of a call in progress."""

    def __init__(self) -> None:
        super().__init__()
        self._timeline: Timeline | None = None
        self._voices: Sequence[Voice] = ()
        self._gaps: Sequence[Gap] = ()
        self.setAccessibleName("Confidence and voices over time")
        self.setFixedHeight(2 * _LANE + _GAP)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)  # or the card under it is painted each time too

    def show_call(self, timeline: Timeline | None, voices: Sequence[Voice] = (), gaps: Sequence[Gap] = ()) -> None:
        if timeline or self._timeline:
            self._timeline, self._voices, self._gaps = timeline, voices, gaps
            self.update(self.rect().adjusted(LEFT_MARGIN, 0, -RIGHT_MARGIN, 0))

    def paintEvent(self, event: QPaintEvent) -> None:
        timeline, width = self._timeline or Timeline(), self.width() - LEFT_MARGIN - RIGHT_MARGIN
        edges = np.linspace(timeline.seconds - SPAN_SECONDS, timeline.seconds, width + 1)
        readings, voices = (QRectF(LEFT_MARGIN, top, width, _LANE) for top in (0, _LANE + _GAP))
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), theme().card)
            for lane, name in ((readings, "Reading"), (voices, "Voice")):
                if event.rect().left() < LEFT_MARGIN:
                    paint_text(
                        painter, QRectF(0, lane.top(), LEFT_MARGIN - 5, _LANE), name, theme().muted, 11, align=RIGHT
                    )
            paint_reading_lane(painter, readings, edges, timeline, self._voices)
            paint_voice_lane(painter, voices, edges, timeline, self._voices)
            paint_gaps(painter, readings.united(voices), edges, self._gaps[-50:])
