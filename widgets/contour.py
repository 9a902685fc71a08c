"""The pitch contour: its log axis, the typical ranges behind it, and a line for each voice."""

from collections.abc import Iterator

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen

from engine.schema.timeline import Timeline
from engine.schema.voices import Label
from engine.units import FRAME_SECONDS
from widgets.theme import faded, font, theme

LOWEST_HZ, HIGHEST_HZ = 60, 680
TICKS_HZ = (70, 100, 150, 200, 300, 400, 600)
RANGES_HZ = ((Label.MALE, "Men", 85, 155), (Label.FEMALE, "Women", 165, 255), (Label.CHILD, "Children", 260, 400))
"""Of calm speech. A raised voice is higher."""

_LEAP = 0.11  # of the axis: a voice does not move this far in one frame, so no line is drawn across it


def height_of(pitch_hz: float | np.ndarray) -> np.ndarray:
    """From 0 at the foot of the axis to 1 at its top."""
    return np.log(np.divide(pitch_hz, LOWEST_HZ)) / np.log(HIGHEST_HZ / LOWEST_HZ)


def contour_paths(timeline: Timeline, first_frame: int, stop_frame: int) -> Iterator[tuple[int, QPainterPath]]:
    """Each voice's id and its line, in seconds and `height_of`, with gaps where it is unvoiced."""
    first_frame = max(0, first_frame)
    for pitch_hz, ids in zip(timeline.pitch_hz, timeline.voice_ids, strict=True):
        frames = first_frame + np.flatnonzero(pitch_hz[first_frame:stop_frame] > 0)
        voices = ids[frames]
        for voice in set(voices.tolist()):
            own = frames[voices == voice]
            heights = height_of(pitch_hz[own])
            joined = np.append((np.diff(own) == 1) & (np.abs(np.diff(heights)) < _LEAP), False)
            yield voice, pg.arrayToQPath(own * FRAME_SECONDS, heights, connect=joined, finiteCheck=False)


def contour_pen(voice_id: int, width: float) -> QPen:
    pen = QPen(theme().voice_colour(voice_id), width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.BevelJoin)
    pen.setCosmetic(True)
    return pen


def paint_ranges(painter: QPainter, area: QRectF, named: bool = True) -> None:
    painter.setFont(font(12, bold=True))
    for label, name, low_hz, high_hz in RANGES_HZ:
        top, bottom = (area.bottom() - float(height_of(hz)) * area.height() for hz in (high_hz, low_hz))
        band = QRectF(area.left(), top, area.width(), bottom - top)
        painter.fillRect(band, faded(theme().label_colour(label), 0.075))
        if named:
            painter.setPen(theme().label_colour(label))
            painter.drawText(band.adjusted(8, 4, 0, 0), name)
