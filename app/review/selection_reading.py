"""The reading and the pitch of what is selected in the open call."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer

from app.background import TaskThread
from engine.analysis.offline import read_span
from engine.schema.voices import Reading
from engine.schema.wording import reading_with_confidence, voice_name
from engine.units import RATE_HZ, to_frames, to_samples
from models.model import Model
from widgets.review.call_page import CallPage

MOST_SELECTION_SECONDS = 120


class SelectionReading(QObject):
    """Describes the selection at once, and has the model read it once it has stopped changing."""

    def __init__(self, page: CallPage, model: Model) -> None:
        super().__init__(page)
        self._page, self._lanes, self._model = page, page.lanes, model
        self._thread, self._settled = TaskThread(self), QTimer(self, interval=120, singleShot=True)
        self._settled.timeout.connect(self.read)
        self._lanes.marked.connect(self.describe)
        self._lanes.marked.connect(self._settled.start)

    def _channel_and_frames(self) -> tuple[int, slice]:
        """Of several channels, the one with the most speech in the selection."""
        assert self._lanes.drawing and self._lanes.selection
        frames = slice(*map(to_frames, self._lanes.selection))
        return int((self._lanes.drawing.timeline.voice_ids[:, frames] >= 0).sum(axis=1).argmax()), frames

    def describe(self, reading: str | None = None) -> None:
        self._thread.drop()
        drawing, selection = self._lanes.drawing, self._lanes.selection
        if drawing is None or selection is None:
            self._page.show_selection("", np.zeros(0, np.float32), "")
            return
        channel, frames = self._channel_and_frames()
        ids, pitch_hz = drawing.timeline.voice_ids[channel, frames], drawing.timeline.pitch_hz[channel, frames]
        voices = [voice for voice in drawing.result.voices if voice.id in ids]
        whose = f"{len(voices)} voices mixed" if voices else "No voice"
        if len(voices) == 1:
            whose = voice_name(voices[0], drawing.result.voices)
        if len(drawing.timeline.pitch_hz) > 1:
            whose += f", channel {channel + 1}"
        if selection[1] - selection[0] > MOST_SELECTION_SECONDS:
            reading = f"Select up to {MOST_SELECTION_SECONDS // 60} minutes for a reading"
        elif drawing.waveform is None:
            reading = "A reading needs the audio"
        self._page.show_selection(whose, pitch_hz[pitch_hz > 0], reading or "Reading…")

    def read(self) -> None:
        drawing, selection = self._lanes.drawing, self._lanes.selection
        waveform = drawing.waveform if drawing else None
        if waveform is None or selection is None or selection[1] - selection[0] > MOST_SELECTION_SECONDS:
            return
        start, stop = map(to_samples, selection)
        if waveform.complete or waveform.loaded >= stop:
            samples = waveform.samples(start, stop)[self._channel_and_frames()[0]]
            task = partial(read_span, samples, RATE_HZ, self._model)
            self._thread.drop()
            self._thread.run(task, self._show_reading, lambda _: self.describe("The reading failed"))

    def _show_reading(self, reading: Reading) -> None:
        self.describe(reading_with_confidence(reading))

    def refresh(self) -> None:
        self.describe()
        self.read()

    def shutdown(self) -> None:
        self._settled.stop()
        self._thread.shutdown()
