"""The pitch contour: its log axis, the usual ranges beside it, and a line for each voice."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen, QTransform

from engine.schema.timeline import Timeline
from engine.schema.voices import Label, Voice
from engine.units import FRAME_SECONDS, to_frames
from widgets.painting import CENTRE, paint_bar, paint_pixels, paint_text
from widgets.theme import faded, theme, tint

LOWEST_HZ, HIGHEST_HZ = 60, 680
TICKS_HZ = (70, 100, 150, 200, 300, 400, 600)
RANGES_HZ = ((Label.MALE, "Men", 90, 180), (Label.FEMALE, "Women", 155, 280), (Label.CHILD, "Children", 165, 290))
"""The 10th to 90th percentile of voiced frames, in calm speech of the training speakers. A raised voice is higher."""
RANGE_KEY_WIDTH = 57

_RECENT_SECONDS = 6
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


def contour_pen(voice_id: int, width: float, voices: Sequence[Voice]) -> QPen:
    colour = theme().voice_colour(voice_id, voices)
    pen = QPen(colour, width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.BevelJoin)
    pen.setCosmetic(True)
    return pen


def paint_recent_contour(painter: QPainter, area: QRectF, timeline: Timeline, voices: Sequence[Voice]) -> None:
    """The last few seconds, small and with no axes."""
    first, scale = timeline.frame_count - to_frames(_RECENT_SECONDS), area.width() / _RECENT_SECONDS
    painter.fillRect(area, faded(theme().raised, 0.5))
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    left = area.left() - first * FRAME_SECONDS * scale
    painter.setTransform(QTransform(scale, 0, 0, -area.height(), left, area.bottom()))
    width = 1.6 * painter.device().devicePixelRatioF()
    for voice, path in contour_paths(timeline, first, timeline.frame_count):
        painter.strokePath(path, contour_pen(voice, width, voices))
    painter.restore()


def paint_recent_dots(painter: QPainter, area: QRectF, timeline: Timeline, voices: Sequence[Voice]) -> None:
    """The same as a dot for each frame. At the size of a crowded wall's tile it looks alike, and costs far less."""
    span, ratio, colours = to_frames(_RECENT_SECONDS), painter.device().devicePixelRatioF(), theme()
    width, height, dot = int(area.width() * ratio), int(area.height() * ratio), round(2 * ratio)
    pitch_hz = timeline.pitch_hz[:, -span:]
    channels, frames = np.nonzero((pitch_hz > LOWEST_HZ) & (pitch_hz < HIGHEST_HZ))
    columns = (frames + span - pitch_hz.shape[1]) * width // span
    rows = ((1 - height_of(pitch_hz[channels, frames])) * (height - dot)).astype(int)
    ids, inks = timeline.voice_ids[:, -span:][channels, frames], np.ones(len(frames), np.uint8)
    for ink, voice in enumerate(voices, 2):
        inks[ids == voice.id] = ink
    pixels = np.zeros((height, width), np.uint8)
    pixels[rows + np.arange(dot)[:, None], columns] = inks
    grounds = (tint(colours.card, colours.raised, 0.5), tint(colours.card, colours.muted, 0.6))
    paint_pixels(painter, area, pixels, [*grounds, *(colours.voice_colour(v.id, voices).rgba() for v in voices)])


def paint_range_key(painter: QPainter, box: QRectF) -> None:
    """The ranges overlap, so each is a bar of its own beside the contour, with its name along it."""
    painter.save()
    painter.translate(box.bottomLeft())
    painter.rotate(-90)
    length, width = box.height(), box.width() / len(RANGES_HZ)
    for place, (label, name, low_hz, high_hz) in enumerate(RANGES_HZ):
        low, high = (float(height_of(hz)) * length for hz in (low_hz, high_hz))
        colour = theme().label_colour(label)
        paint_bar(painter, QRectF(low, (place + 1) * width - 4, high - low, 4), faded(colour, 0.85))
        words = QRectF((low + high) / 2 - 40, place * width + 1, 80, width - 5)
        paint_text(painter, words, name, colour, 11, align=CENTRE)
    painter.restore()
