"""Captures a sound card's input, and gets it back when it goes away."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from engine.schema.events import AudioArrived, CallEnded, Emit, InputOpened, SoundCardInput, new_key
from engine.schema.voices import CallSetup, Sides
from engine.sources.soundcard.devices import DeviceError, open_stream
from engine.units import HOP_SAMPLES, RATE_HZ, Floats

_HOP_SECONDS = HOP_SAMPLES / RATE_HZ
_BLOCK_SECONDS = _HOP_SECONDS / 2  # a sound server may add a whole block of delay
RESAMPLER_SECONDS = 0.003
"""The most audio that resampling holds back."""
WATCH_SECONDS = 0.5
RETRY_SECONDS = 1.5
MUTE_SECONDS = 1.2
START_SECONDS = 3.0

_log = logging.getLogger(__name__)


class Capture:
    """Reports an input's audio from construction to `close`, on a thread of its own."""

    def __init__(self, chosen: SoundCardInput, emit: Emit, on_problem: Callable[[], None] = lambda: None) -> None:
        """`on_problem` is called on that thread when `problem` changes."""
        self.input = chosen
        self.problem: str | None = None
        self.key: str | None = None
        self._emit, self._on_problem = emit, on_problem
        self._columns = slice(0, 2) if chosen.channel is None else slice(chosen.channel, chosen.channel + 1)
        self._channels = self._columns.stop - self._columns.start
        self._rate_hz = self._stream_channels = self._hop_samples = 0
        self._bytes = bytearray()
        self._heard_at = 0.0
        self._peaks: Floats | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Ends the call in progress."""
        self._closed.set()
        self._thread.join(2)
        self._end_input()

    def take_levels_db(self) -> list[float]:
        """The loudest that each of the device's channels has been since this was last asked, in use or not."""
        peaks, self._peaks = self._peaks, None
        return [] if peaks is None else (10 * np.log10(peaks + 1e-20)).tolist()

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                with open_stream(
                    "input", self.input.device, self._columns.stop, _BLOCK_SECONDS, callback=self._receive
                ) as stream:
                    self._capture(stream)
            except DeviceError as error:
                self._set_problem(str(error))
                self._mark_gap()
                self._closed.wait(RETRY_SECONDS)
        self._end_input()

    def _capture(self, stream: Any) -> None:
        self._stream_channels, self._bytes, self._peaks = stream.channels, bytearray(), None
        self._hop_samples = 2 * round(_BLOCK_SECONDS * stream.samplerate)
        self._prepare_line(round(stream.samplerate))
        started = time.monotonic()
        stream.start()
        while not self._closed.wait(WATCH_SECONDS):
            # Some hosts report an unplugged device, and others just stop calling.
            heard = self._heard_at > started
            mute_seconds = time.monotonic() - (self._heard_at if heard else started)
            if not stream.active or mute_seconds > (MUTE_SECONDS if heard else START_SECONDS):
                raise DeviceError(f"{self.input.device} has stopped delivering sound. It may be unplugged.")
            if heard:
                self._set_problem(None)

    def _prepare_line(self, rate_hz: int) -> None:
        if rate_hz == self._rate_hz:
            self._mark_gap()
            return
        self._end_input()
        chosen = self.input
        stereo = CallSetup(rate_hz, 2, Sides.BOTH, chosen.caller_channel)
        setup = stereo if self._channels == 2 else CallSetup(rate_hz, 1, chosen.sides)
        self._rate_hz, self._heard_at, self.key = rate_hz, time.monotonic(), new_key()
        self._emit(InputOpened(self.key, chosen.line, setup, chosen.quiet_seconds))
        # Makes up for what resampling holds back, or every hop would wait for one more block.
        self._send_silence(round(1.5 * RESAMPLER_SECONDS * rate_hz), lost=False)

    def _end_input(self) -> None:
        key, self.key = self.key, None
        if key:
            self._emit(CallEnded(key))

    def _send(self, samples: Floats, lost: bool = False) -> None:
        if key := self.key:
            self._emit(AudioArrived(key, samples, lost))

    def _send_silence(self, count: int, lost: bool = True) -> None:
        self._send(np.broadcast_to(np.float32(0), (count, self._channels)), lost)

    def _mark_gap(self) -> None:
        """The call's clock goes on without the device, so a long absence ends the call as silence would."""
        if self.key:
            hops = round(min(time.monotonic() - self._heard_at, self.input.quiet_seconds + 1) / _HOP_SECONDS)
            self._heard_at = time.monotonic()
            self._send_silence(hops * self._hop_samples)

    def _receive(self, buffer: Any, _count: int, _times: Any, status: Any) -> None:
        """On PortAudio's thread."""
        now = time.monotonic()
        if now - self._heard_at > self.input.quiet_seconds:  # the computer slept
            self._mark_gap()
        elif status.input_overflow:
            self._send_silence(self._hop_samples)
        self._heard_at = now
        self._bytes += buffer
        if len(self._bytes) >= self._hop_samples * self._stream_channels * 4:  # the analysis can do nothing with less
            samples = np.frombuffer(self._bytes, np.float32).reshape(-1, self._stream_channels)
            power, peaks = np.einsum("ij,ij->j", samples, samples) / len(samples), self._peaks
            self._bytes, self._peaks = bytearray(), power if peaks is None else np.maximum(power, peaks)
            self._send(samples[:, self._columns])

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            if not (problem and self.problem):
                _log.warning("The input was lost" if problem else "The input is back")
            self.problem = problem
            self._on_problem()
