"""How raised the caller's voice was over a stored call. Nobody else's is drawn."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from engine.schema.record import CallRecord
from engine.schema.timeline import Timeline
from engine.schema.voices import Arousal
from engine.units import RATE_HZ
from widgets.painting import paint_pixels
from widgets.theme import AMBER, faded, theme

_PEAK_SECONDS = 4.0


class DistressLane:
    """Paints the distress lane and finds its peak. A level describes the speech before it. Times are in seconds."""

    def __init__(self, timeline: Timeline, call: CallRecord) -> None:
        callers = call.caller_ids
        turns = [(turn.start_sample, turn.end_sample) for turn in call.reviewed.turns if turn.voice in callers]
        self._starts, self._ends = np.reshape(turns, (-1, 2)).T / RATE_HZ
        self._times, self._levels, self._raised = np.reshape(
            [
                (shown.sample / RATE_HZ, shown.reading.arousal_level, shown.reading.arousal is Arousal.RAISED)
                for shown in (timeline.readings if turns else ())
                if shown.voice in callers and shown.reading.arousal_level is not None
            ],
            (-1, 3),
        ).T

    def __bool__(self) -> bool:
        return bool(len(self._times))

    def peak(self) -> tuple[float, float]:
        """The start and end of the speech that gave the highest level."""
        time = self._times[self._levels.argmax()]
        turn = max(0, int(np.searchsorted(self._starts, time - 0.5)) - 1)
        end = min(max(time, self._starts[turn] + 1), self._ends[turn])
        return float(max(self._starts[turn], end - _PEAK_SECONDS)), float(end)

    def paint(self, painter: QPainter, area: QRectF, edges: NDArray[np.float64]) -> None:
        turn = np.searchsorted(self._starts, edges[1:]) - 1
        speaking = (turn >= 0) & (edges[:-1] < np.maximum.accumulate(self._ends)[turn])
        shown = np.searchsorted(self._times, edges[:-1]).clip(max=len(self._times) - 1)
        filled = np.linspace(1, 0, int(area.height()))[:, None] <= np.where(speaking, self._levels[shown], -1)
        painter.fillRect(area, theme().raised)
        inks = (0, faded(theme().muted, 0.6).rgba(), QColor(AMBER).rgba())
        paint_pixels(painter, area, filled * (1 + self._raised[shown]), inks)
