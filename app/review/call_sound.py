"""The open call's audio: loaded for drawing, and played."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from app.background import LibraryThread, ignore
from app.review.selection_reading import SelectionReading
from engine.library import Library
from engine.library.originals import NOT_KEPT, CallAudio, OriginalMissing
from engine.schema.location import Location
from engine.schema.record import CallRecord
from engine.schema.wording import span_words, trouble_words
from engine.signal.resampler import Resampler
from engine.sources.files.listening import PlaybackSpan
from engine.sources.soundcard.playback import Player
from engine.units import RATE_HZ, to_frames
from models.model import Model
from widgets.review.call_page import CallPage
from widgets.review.waveform import Waveform

SPEEDS = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0)


class CallSound(QObject):
    """Loads the open call's audio for the lanes, and plays it."""

    failed = Signal(str)

    def __init__(self, page: CallPage, location: Location | None, model: Model, player: Player) -> None:
        super().__init__(page)
        self._page, self._lanes, self._player = page, page.lanes, player
        self.selection = SelectionReading(page, model)
        self.listening = PlaybackSpan(0, 0, 0)
        """Its loop, speed and band carry over from call to call."""
        self._call: CallRecord | None = None
        self._audio: CallAudio | None = None
        self._waveform: Waveform | None = None
        self._rate_hz = RATE_HZ
        self._loader = LibraryThread(self, location)
        self._auditor, self._audited = LibraryThread(self, location), set[tuple[float, float]]()
        self._playing, self._loading = QTimer(self, interval=33), QTimer(self, interval=250)
        self._playing.timeout.connect(self._follow)
        self._loading.timeout.connect(self._lanes.redraw)
        self._lanes.marked.connect(self._marked)

    @property
    def loaded(self) -> bool:
        return bool(self._waveform and self._waveform.complete)

    @property
    def playing(self) -> bool:
        return self._playing.isActive()

    def open(self, call: CallRecord | None) -> None:
        """The lanes must already show the call."""
        self.stop()
        self._call, self._audio, self._waveform = call, None, None
        self._audited.clear()
        self._loader.drop()
        self._loading.stop()
        self._show_transport()
        self.selection.describe()
        if call:
            if self._lanes.drawing and not call.has_audio:
                self._lanes.drawing.absence = NOT_KEPT  # known at once, so the lanes need not jump
            self._page.show_trouble(trouble_words(call), False)
            self._loader.ask(partial(self._find, call), self._found, self._not_found)

    def _find(self, call: CallRecord, library: Library) -> tuple[CallAudio, int, int]:
        audio = CallAudio(library, call)
        with audio.open() as recording:
            return audio, recording.rate_hz, recording.channels

    def _found(self, found: tuple[CallAudio, int, int]) -> None:
        audio, self._rate_hz, channels = found
        if (drawing := self._lanes.drawing) is None or channels != len(drawing.timeline.pitch_hz):
            self._not_found(ValueError("The audio does not match the analysis."))
            return
        self._audio, self._waveform = audio, Waveform(channels, to_frames(drawing.seconds))
        drawing.waveform, drawing.telephone_band = self._waveform, self.listening.telephone_band
        self._loader.run(partial(self._load, audio, self._waveform), self._finish_loading, self._not_found)
        self._loading.start()
        self._show_transport()

    def _load(self, audio: CallAudio, waveform: Waveform) -> None:
        """On the loader's thread, until another call is opened."""
        with audio.open() as recording:
            resamplers = [Resampler(recording.rate_hz, RATE_HZ) for _ in range(recording.channels)]
            for block in recording.blocks():
                if waveform is not self._waveform:
                    return
                waveform.append(np.array([each.process(block[:, n]) for n, each in enumerate(resamplers)]))

    def _finish_loading(self, _: None) -> None:
        assert self._waveform
        self._waveform.complete = True
        self._loading.stop()
        self._lanes.redraw()
        self.selection.read()

    def _not_found(self, error: Exception) -> None:
        self._audio = self._waveform = None
        self._loading.stop()
        if drawing := self._lanes.drawing:
            drawing.waveform, drawing.absence = None, str(error)
        self._page.show_trouble(trouble_words(self._call) if self._call else "", isinstance(error, OriginalMissing))
        self._lanes.redraw()
        self._show_transport()
        self.selection.describe()

    # Playing

    def play(self, from_seconds: float | None = None) -> None:
        if self._audio is None:
            return
        lanes = self._lanes
        start, end = lanes.selection or (0, lanes.length)
        if from_seconds is None:
            from_seconds = start if lanes.selection else lanes.mark
        if not start <= from_seconds < end - 0.1:
            from_seconds = start
        self.listening = replace(self.listening, start_seconds=start, end_seconds=end, from_seconds=from_seconds)
        self._player.play(self.listening.blocks(self._audio.open), self.listening.rate_hz(self._rate_hz))
        self._playing.start()
        self._audit(start, end)
        self._follow()
        self._show_transport()

    def play_from(self, seconds: float) -> None:
        self.stop()
        self._lanes.select(seconds, seconds)
        self.play()

    def _audit(self, start: float, end: float) -> None:
        """Once for each stretch while the call is open, however often it is paused and played."""
        assert self._call
        if any(first <= start and end <= last for first, last in self._audited):
            return
        self._audited.add((start, end))
        call_id, detail = self._call.id, span_words((start, end)) if self._lanes.selection else ""
        self._auditor.ask(
            lambda library: library.add_to_audit("listened", call_id, detail),
            ignore,
            lambda error: self.failed.emit(f"Listening is not being recorded in the audit trail: {error}"),
        )

    def stop(self) -> None:
        if self.playing:
            self._player.stop()
            self._playing.stop()
            self._page.show_playhead(None)
            self._show_transport()

    def play_or_pause(self) -> None:
        position = self._lanes.playhead
        if position is None:
            self.play()
            return
        self.stop()
        if not self._lanes.selection:
            self._lanes.select(position, position)

    def toggle_loop(self) -> None:
        self._change(replace(self.listening, loop=not self.listening.loop))

    def toggle_band(self) -> None:
        self._change(replace(self.listening, telephone_band=not self.listening.telephone_band))
        if drawing := self._lanes.drawing:
            drawing.telephone_band = self.listening.telephone_band
            self._lanes.redraw()

    def step_speed(self, step: int, round_again: bool = False) -> None:
        place = SPEEDS.index(self.listening.speed) + step
        if round_again or 0 <= place < len(SPEEDS):
            self._change(replace(self.listening, speed=SPEEDS[place % len(SPEEDS)]))

    def _change(self, listening: PlaybackSpan) -> None:
        self.listening = listening
        if self.playing:
            self.play(self._lanes.playhead)
        self._show_transport()

    def _follow(self) -> None:
        if self._player.playing:
            self._page.show_playhead(self.listening.position_seconds(self._player.position_seconds))
        else:
            self.stop()

    def _show_transport(self) -> None:
        now = self.listening
        self._page.show_transport(self._audio is not None, self.playing, now.loop, now.telephone_band, now.speed)

    def _marked(self) -> None:
        if self.playing:
            self.play()

    def shutdown(self) -> None:
        self.open(None)
        self._loader.shutdown()
        self.selection.shutdown()
        self._auditor.shutdown()
