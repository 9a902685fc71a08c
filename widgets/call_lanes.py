"""The lanes that the Live page and Review share: who spoke, the reading and its confidence, and lost audio.

Each takes `edges`, the time in seconds at each edge of the area's columns of pixels. The work depends on the pixels,
not on the length of the call.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from engine.schema.record import Gap
from engine.schema.timeline import NO_VOICE, UNPLACED, Timeline
from engine.schema.voices import ANSWERS, Label, Role, Voice
from engine.schema.wording import LABELS, voice_names
from engine.units import FRAME_SECONDS, RATE_HZ, to_frames
from widgets.painting import paint_caption, paint_pixels, split_rows
from widgets.theme import Theme, faded, theme, tint

Seconds = NDArray[np.float64]

_PAUSE_FRAMES = to_frames(0.6)
_MOST_FRAMES = 40_000
_UNSURE_FILL = 0.15
_KINDS = (*Label, "operator", "nothing")
_KIND_WORDS = (*(LABELS[label] for label in Label), "Operator’s voice", "")


def voice_inks(ids: NDArray[np.int16], voices: Sequence[Voice]) -> tuple[NDArray[np.uint8], list[int]]:
    """For `paint_pixels`: an index for each id, and the colours. No speech is 0, which is transparent."""
    inks = (ids != NO_VOICE).astype(np.uint8)
    for ink, voice in enumerate(voices, 2):
        inks[ids == voice.id] = ink
    return inks, [0, *(theme().voice_colour(each, voices).rgba() for each in (UNPLACED, *(v.id for v in voices)))]


def paint_voice_lane(
    painter: QPainter, area: QRectF, edges: Seconds, timeline: Timeline, voices: Sequence[Voice]
) -> None:
    """A row for each channel. Speech that belongs to no voice is grey."""
    colours, names = theme(), voice_names(voices)
    for row, ids in zip(split_rows(area, len(timeline.voice_ids)), timeline.voice_ids, strict=True):
        speakers = _speakers(ids, (edges[:-1] / FRAME_SECONDS).astype(int))
        painter.fillRect(row, colours.raised)
        paint_pixels(painter, row, *voice_inks(speakers[None], voices))
        for box, voice in _runs(row, speakers):
            paint_caption(painter, box, names.get(voice, ""), colours.card)


def paint_reading_lane(
    painter: QPainter, area: QRectF, edges: Seconds, timeline: Timeline, voices: Sequence[Voice]
) -> None:
    """What the large reading said. An answer's fill is as high as its confidence, and any other is low."""
    kinds, confidences = _readings(timeline, voices, edges)
    inks, fills = _reading_colours(theme())
    filled = np.linspace(1, 0, int(area.height()))[:, None] < confidences
    paint_pixels(painter, area, filled * (1 + kinds).astype(np.uint8), fills)
    for box, kind in _runs(area, kinds):
        paint_caption(painter, box, _KIND_WORDS[kind], inks[kind])


def paint_gaps(painter: QPainter, area: QRectF, edges: Seconds, gaps: Sequence[Gap]) -> None:
    """Marks lost audio in red."""
    if gaps:
        lost = np.zeros(len(edges) - 1, np.uint8)
        seconds = np.divide([(gap.start_sample, gap.end_sample) for gap in gaps], RATE_HZ)
        for start, end in np.searchsorted(edges, seconds, "right"):
            lost[max(0, start - 1) : end] = 1
        paint_pixels(painter, area, lost[None], (0, faded(theme().danger, 0.3).rgba()))


@cache
def _reading_colours(colours: Theme) -> tuple[list[QColor], list[int]]:
    """The ink for each of `_KINDS`, and for `paint_pixels` the empty lane's colour and then each one's fill."""
    inks = [colours.label_colour(Label(kind)) if kind in ANSWERS else QColor(colours.muted) for kind in _KINDS]
    # Over the card's colour, for a tint over grey would be muddy.
    return inks, [QColor(colours.raised).rgba(), *(tint(colours.card, ink.name(), 0.22) for ink in inks)]


def _speakers(ids: NDArray[np.int16], frames: NDArray[Any]) -> NDArray[Any]:
    """Who is speaking at each of `frames`. A short pause within one voice's turn is that voice's."""
    stride = 1 + (frames[-1] - frames[0]) // _MOST_FRAMES
    first = max(0, frames[0] - _PAUSE_FRAMES) // stride * stride
    spoken = first + stride * np.flatnonzero(ids[first : max(0, frames[-1]) + _PAUSE_FRAMES : stride] != NO_VOICE)
    if not len(spoken):
        return np.full(len(frames), NO_VOICE)
    before = spoken[(np.searchsorted(spoken, frames, "right") - 1).clip(0)]
    after = spoken[np.searchsorted(spoken, frames).clip(max=len(spoken) - 1)]
    within = (before <= frames) & (frames <= after) & (after - before <= _PAUSE_FRAMES) & (ids[before] == ids[after])
    return np.where(within, ids[before], NO_VOICE)


def _readings(timeline: Timeline, voices: Sequence[Voice], edges: Seconds) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each column, an index into `_KINDS` and a confidence."""
    first, stop = (bisect_right(timeline.readings, edge * RATE_HZ, key=lambda r: r.sample) for edge in edges[[0, -1]])
    visible = timeline.readings[max(0, first - 1) : stop]
    latest = np.searchsorted([shown.sample for shown in visible], edges[1:] * RATE_HZ, "right") - 1
    latest[(edges[:-1] >= timeline.seconds) | (edges[1:] <= 0)] = -1
    # Until a second voice is heard, the reading may have been the operator's. It must not pass for the caller's.
    operators = {voice.id for voice in voices if voice.role is Role.OPERATOR}
    kinds, confidences = np.full(len(visible) + 1, _KINDS.index("nothing")), np.zeros(len(visible) + 1)
    for index in set(latest.tolist()) - {-1}:
        shown = visible[index]
        kinds[index] = _KINDS.index("operator" if shown.voice in operators else shown.reading.label)
        confidences[index] = (shown.reading.confidence or 0) if shown.reading.label in ANSWERS else _UNSURE_FILL
    return kinds[latest], confidences[latest]


def _runs(area: QRectF, values: NDArray[Any]) -> Iterator[tuple[QRectF, int]]:
    """The box and the value of each run of equal columns."""
    edges = [0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)]
    for left, right in pairwise(edges):
        yield QRectF(area.left() + left, area.top(), right - left, area.height()), int(values[left])
