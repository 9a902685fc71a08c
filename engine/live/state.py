"""Folds the engine's events into the state of each call, for the window and for `callerscope listen`."""

from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from engine.live.events import (
    CallEnded,
    CallFailed,
    CallOpened,
    CallRejoined,
    CallUpdated,
    DetailsChanged,
    Event,
    LineIdle,
)
from engine.schema.timeline import Timeline
from engine.schema.voices import Label
from engine.units import FRAME_SAMPLES, RATE_HZ, Floats, to_samples

_FULL_SCALE = 32767


class CallState:
    def __init__(self, opened: CallOpened, with_audio: bool) -> None:
        self.key, self.call_id, self.line, self.setup = opened.key, opened.call_id, opened.line, opened.setup
        self.started_at, self.details, self.feed = opened.started_at, opened.details, opened.feed
        self.timeline = Timeline(opened.setup.channels)
        self.sample_count = 0
        self.gaps: list[tuple[int, int]] = []
        """The frames at which each stretch of lost audio starts and ends."""
        self.arrived: float | None = None
        self.ended = self.rejoinable = False
        self.failed = False
        """Its timeline stops short, and its last reading must not be taken for the call's."""
        self.correction: Label | None = None
        self.keep = False
        self._audio = bytearray() if with_audio else None
        self._live_readings = 0

    @property
    def seconds(self) -> float:
        return self.sample_count / RATE_HZ

    def audio(self) -> NDArray[np.int16]:
        """A copy, as (sample, channel) at 8 kHz. Until someone saves it, the audio is in memory only."""
        return np.frombuffer(self._audio or b"", np.int16).reshape(-1, self.setup.channels).copy()

    def recent_audio(self, seconds: float, until_last_speech: bool = False) -> Floats:
        stop = self.sample_count
        if until_last_speech and (turns := self.timeline.turns()):
            stop = min(stop, max(turn.end_sample for turn in turns) + to_samples(0.5))
        channels, start = self.setup.channels, max(0, stop - to_samples(seconds))
        recent = np.frombuffer((self._audio or b"")[start * channels * 2 : stop * channels * 2], np.int16)
        return np.divide(recent, _FULL_SCALE, dtype=np.float32).reshape(-1, channels)

    def apply(self, event: CallUpdated | DetailsChanged | CallFailed | CallEnded | CallRejoined) -> None:
        match event:
            case CallUpdated():
                if event.update:
                    self.timeline.apply(event.update)
                if event.audio is not None:
                    self._add_audio(event.audio, event.lost)
                    self.arrived = event.arrived
            case DetailsChanged():
                self.details = event.details
            case CallFailed():
                self.failed = True
            case CallEnded():
                self.ended, self.rejoinable, self._live_readings = True, event.rejoinable, len(self.timeline.readings)
                if event.update:
                    self.timeline.apply(event.update)
            case CallRejoined():
                self.ended = self.rejoinable = False
                del self.timeline.readings[self._live_readings :]

    def _add_audio(self, audio: Floats, lost: bool) -> None:
        start = self.sample_count // FRAME_SAMPLES
        self.sample_count += len(audio)
        if lost:
            if self.gaps and self.gaps[-1][1] == start:
                start = self.gaps.pop()[0]
            self.gaps.append((start, self.sample_count // FRAME_SAMPLES))
        if self._audio is not None:
            with np.errstate(invalid="ignore"):  # a damaged float file may hold NaN
                self._audio += (audio.clip(-1, 1) * _FULL_SCALE).round().astype(np.int16).tobytes()


class CallBoard:
    """The calls in progress. Belongs to one thread, which may be the engine's."""

    def __init__(self, with_audio: bool = False) -> None:
        self.calls: dict[int, CallState] = {}
        self._with_audio = with_audio
        # An ended call still gets its events, such as a swap of roles, for as long as someone holds on to it.
        self._known: WeakValueDictionary[int, CallState] = WeakValueDictionary()

    def apply(self, event: Event) -> CallState | None:
        """The call that the event changed. After `CallEnded`, `timeline.result()` is its outcome."""
        if isinstance(event, LineIdle):
            return None
        if isinstance(event, CallOpened):
            self.calls[event.key] = self._known[event.key] = CallState(event, self._with_audio)
            return self.calls[event.key]
        call = self._known.get(event.key)
        if call is None:
            return None
        call.apply(event)
        if isinstance(event, CallEnded):
            self.calls.pop(call.key, None)
        elif isinstance(event, CallRejoined):
            self.calls[call.key] = call
            if event.absorbed and (absorbed := self.calls.pop(event.absorbed, None)):
                call.keep |= absorbed.keep
                call.correction = absorbed.correction or call.correction
        return call
