"""Paints a stretch of one call: waveform, spectrogram, pitch, voices, readings and distress on one time axis.

The work depends on the pixels, not on the length of the call.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from engine.schema.record import CallRecord
from engine.schema.timeline import Timeline
from engine.schema.wording import clock, precise_clock
from engine.units import FRAME_SECONDS, RATE_HZ
from widgets.call_lanes import paint_gaps, paint_reading_lane, paint_voice_lane, voice_inks
from widgets.contour import RANGE_KEY_WIDTH, TICKS_HZ, contour_paths, contour_pen, height_of, paint_range_key
from widgets.painting import CENTRE, RIGHT, paint_caption, paint_pixels, paint_text, split_rows
from widgets.review.distress import DistressLane
from widgets.review.waveform import Waveform
from widgets.theme import faded, theme

_NAMES_WIDTH = 56
LEFT_MARGIN = _NAMES_WIDTH + RANGE_KEY_WIDTH
_RULER, _STRIP, _GAP = 20, 22, 6
_MOST_LINE_FRAMES, _MOST_DOTS, _MOST_COLUMNS = 3000, 40_000, 1100
_STEPS_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400)
_RAMPS = {
    "dark": ("#0f1319", "#1d2c4a", "#2f5f9e", "#63b0d6", "#fff6d6"),
    "light": ("#f4f6fa", "#dbe5f4", "#8fb1de", "#2f5f9e", "#0c1526"),
}


@cache
def _ramp(theme_name: str) -> list[int]:
    stops = np.array([QColor(each).getRgb() for each in _RAMPS[theme_name]])
    levels = [np.interp(np.linspace(0, len(stops) - 1, 256), range(len(stops)), stops[:, n]) for n in range(3)]
    return [QColor(*map(int, colour)).rgba() for colour in zip(*levels, strict=True)]


class LanePainter:
    """Paints any stretch of the open call, from its timeline and, once that has been read, its audio."""

    def __init__(self, timeline: Timeline, call: CallRecord) -> None:
        self.timeline, self.seconds = timeline, max(call.seconds, timeline.seconds)
        self.waveform: Waveform | None = None
        self.absence = ""
        """Why there is no waveform."""
        self.telephone_band = False
        self._channels = len(timeline.pitch_hz)
        self._gaps = call.gaps
        self.show_roles(call)

    def show_roles(self, call: CallRecord) -> None:
        self.result, self.distress = call.reviewed, DistressLane(self.timeline, call)

    def paint(self, painter: QPainter, box: QRectF, start_seconds: float, seconds: float) -> None:
        channels, width = self._channels, int(box.width()) - LEFT_MARGIN
        voice_height = min(_STRIP * channels, 48)
        room = box.height() - _RULER - voice_height - _STRIP - 6 - 4 * _GAP - (_STRIP + _GAP) * bool(self.distress)
        shares = (0.05, 0.05, 0.9) if self.absence else (0.22, 0.36, 0.42)
        heights = (*(int(room * share) for share in shares), voice_height, _STRIP + 6, _STRIP)
        tops = _RULER + np.cumsum([0, *(height + _GAP for height in heights)])
        wave, spectrum, pitch, voices, readings, distress = (
            QRectF(LEFT_MARGIN, top, width, height) for top, height in zip(tops.tolist(), heights, strict=False)
        )
        self._start, self._seconds, self._width = start_seconds, seconds, width
        self._ratio = painter.device().devicePixelRatioF()
        self._paint_ruler(painter, QRectF(LEFT_MARGIN, 0, width, box.height()))
        if self.waveform:
            for channel in range(channels):
                self._paint_wave(painter, split_rows(wave, channels)[channel], self.waveform, channel)
                self._paint_spectrum(painter, split_rows(spectrum, channels)[channel], self.waveform, channel)
        else:
            area = wave.united(spectrum)
            painter.fillRect(area, theme().raised)
            paint_text(painter, area.adjusted(12, 0, -12, 0), self.absence, theme().muted, align=CENTRE)
        self._paint_pitch(painter, pitch)
        edges = self._times(width)
        for name, lane, paint in (("Voice", voices, paint_voice_lane), ("Reading", readings, paint_reading_lane)):
            self._name(painter, lane.center().y(), name)
            paint(painter, lane, edges, self.timeline, self.result.voices)
        if self.distress:
            self._name(painter, distress.center().y(), "Distress")
            self.distress.paint(painter, distress, edges)
        paint_gaps(painter, wave.united(readings), edges, self._gaps)

    def _times(self, columns: int) -> NDArray[np.float64]:
        """The columns' edges. They sit on a grid fixed to the call, or panning would make the picture shimmer."""
        step = self._seconds / columns
        return (round(self._start / step) + np.arange(columns + 1, dtype=np.float64)) * step

    def _name(self, painter: QPainter, y: float, text: str) -> None:
        paint_text(painter, QRectF(0, y - 8, LEFT_MARGIN - 7, 16), text, theme().muted, 11, align=RIGHT)

    def _paint_ruler(self, painter: QPainter, area: QRectF) -> None:
        step = next((s for s in _STEPS_SECONDS if s / self._seconds * self._width >= 84), _STEPS_SECONDS[-1])
        for tick in range(math.ceil(self._start / step), math.ceil((self._start + self._seconds) / step)):
            x = round(area.left() + (tick * step - self._start) / self._seconds * self._width)
            painter.fillRect(QRectF(x, 4, 1, area.height() - 4), faded(theme().border, 0.6))
            words = clock(tick * step) if step >= 1 else precise_clock(tick * step)
            paint_caption(painter, QRectF(x, 0, area.right() - x, _RULER - 3), words, theme().muted, bold=False)

    def _paint_wave(self, painter: QPainter, area: QRectF, waveform: Waveform, channel: int) -> None:
        height = max(2, round(area.height() * self._ratio))
        low, high = waveform.outline(channel, self._times(round(self._width * self._ratio)))
        top, bottom = (((1 - values) * (height - 1) / 2).round().astype(np.int16) for values in (high, low))
        rows = np.arange(height, dtype=np.int16)[:, None]
        paint_pixels(painter, area, (rows >= top) & (rows <= bottom), (0, QColor(theme().muted).rgba()))
        self._name(painter, area.center().y(), f"Ch {channel + 1}" if self._channels > 1 else "Sound")

    def _paint_spectrum(self, painter: QPainter, area: QRectF, waveform: Waveform, channel: int) -> None:
        edges = self._times(min(self._width, _MOST_COLUMNS))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        paint_pixels(painter, area, waveform.spectrogram(channel, (edges[1:] + edges[:-1]) / 2), _ramp(theme().name))
        painter.restore()
        per_hz = area.height() / (RATE_HZ / 2)
        if self.telephone_band:
            painter.fillRect(area.adjusted(0, 0, 0, -3400 * per_hz), faded(theme().card, 0.8))
            painter.fillRect(area.adjusted(0, area.height() - 300 * per_hz, 0, 0), faded(theme().card, 0.8))
        for khz in (1, 2, 3) if area.height() > 90 else (1, 3) if area.height() > 40 else ():
            self._name(painter, area.bottom() - 1000 * khz * per_hz, f"{khz} kHz")

    def _paint_pitch(self, painter: QPainter, area: QRectF) -> None:
        paint_range_key(painter, QRectF(0, area.top(), RANGE_KEY_WIDTH, area.height()))
        for hz in TICKS_HZ if area.height() > 150 else TICKS_HZ[1::2]:
            self._name(painter, area.bottom() - float(height_of(hz)) * area.height(), f"{hz} Hz")
        first, stop = int(self._start / FRAME_SECONDS), int((self._start + self._seconds) / FRAME_SECONDS) + 2
        if stop - first > _MOST_LINE_FRAMES / self._ratio:
            self._paint_dots(painter, area, first, stop)
            return
        painter.save()
        painter.setClipRect(area)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(area.bottomLeft())
        painter.scale(area.width() / self._seconds, -area.height())
        painter.translate(-self._start, 0)
        for voice, path in contour_paths(self.timeline, first, stop):
            painter.strokePath(path, contour_pen(voice, 2 * self._ratio, self.result.voices))
        painter.restore()

    def _paint_dots(self, painter: QPainter, area: QRectF, first: int, stop: int) -> None:
        """From afar, a line through every frame would be slow, and a blur."""
        stride = 1 + round(self._seconds / FRAME_SECONDS) // _MOST_DOTS
        first -= first % stride
        pitch_hz = self.timeline.pitch_hz[:, first:stop:stride]
        channels, steps = np.nonzero(pitch_hz > 0)
        frames, height = first + steps * stride, max(2, int(area.height()))
        x = ((frames * FRAME_SECONDS - self._start) / self._seconds * self._width).astype(int).clip(0, self._width - 2)
        y = ((1 - height_of(pitch_hz[channels, steps])) * height).astype(int).clip(0, height - 2)
        pixels = np.zeros((height, self._width), np.uint8)
        inks, colours = voice_inks(self.timeline.voice_ids[channels, frames], self.result.voices)
        pixels[y, x] = pixels[y + 1, x] = pixels[y, x + 1] = pixels[y + 1, x + 1] = inks
        paint_pixels(painter, area, pixels, colours)
