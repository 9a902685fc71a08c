"""The one audio output."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from engine.errors import InputError
from engine.signal.resampler import Resampler
from engine.sources.soundcard.devices import DeviceError, open_stream
from engine.sources.soundcard.own_sound import OwnSound
from engine.units import RATE_HZ, Floats

_SLICE_SECONDS = 0.04
_LATENCY_SECONDS = 0.12
_LINGER_SECONDS = 1.0
_RETRY_SECONDS = 3.0
_MONITOR_BLOCKS = 8

_log = logging.getLogger(__name__)


def _mono(samples: Floats) -> Floats:
    if samples.ndim == 1:
        return samples
    mixed = samples.sum(axis=1)
    cancels = np.square(mixed).sum() < 0.05 * np.square(samples).sum()  # channels in opposite phase
    return samples[:, 0] if cancels else mixed / np.sqrt(samples.shape[1], dtype=np.float32)


class _Sound:
    def __init__(self, blocks: Iterable[Floats], rate_hz: int) -> None:
        self.rate_hz = rate_hz
        self.slices = self._sliced(blocks)
        self.written_seconds = 0.0
        self.written_at = time.monotonic()

    def _sliced(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        size = round(_SLICE_SECONDS * self.rate_hz)
        for block in map(_mono, blocks):
            yield from (block[first : first + size] for first in range(0, len(block), size))


class Player:
    """Plays sound, for any thread. With no device it keeps time in silence, and `problem` says why."""

    def __init__(self, device: str | None = None) -> None:
        self.device = device
        """By name, None being the system's default. It may be set at any time."""
        self.problem: str | None = None
        self.own_sound = OwnSound()
        self._changed = threading.Condition()
        self._sound: _Sound | None = None
        self._monitored: deque[Floats] = deque(maxlen=_MONITOR_BLOCKS)
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="player", daemon=True)
        self._thread.start()

    def play(self, blocks: Iterable[Floats], rate_hz: int = RATE_HZ) -> None:
        """Replaces whatever is playing. `blocks`, (sample,) or (sample, channel), are read on the player's thread."""
        with self._changed:
            self._sound = _Sound(blocks, rate_hz)
            self._changed.notify()

    def monitor(self, audio: Floats) -> None:
        """A call's audio at 8 kHz, as it comes. It is dropped while `play` has the output."""
        with self._changed:
            if self._sound is None:
                self._monitored.append(audio)
                self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._sound = None
            self._monitored.clear()

    @property
    def playing(self) -> bool:
        return self._sound is not None

    @property
    def position_seconds(self) -> float:
        """How much has been heard of what `play` was given; 0 when nothing is playing."""
        sound = self._sound
        if sound is None:
            return 0.0
        since_write = min(time.monotonic() - sound.written_at, _SLICE_SECONDS)
        return max(0.0, sound.written_seconds - _LATENCY_SECONDS + since_write)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(2)

    def _run(self) -> None:
        while self._await_work(None):
            try:
                with open_stream("output", self.device, 1, 0, latency=_LATENCY_SECONDS) as stream:
                    self.problem = None
                    self._write_to(stream)
            except DeviceError as error:
                self.problem = str(error)
                self._keep_time()

    def _write_to(self, stream: Any) -> None:
        stream.start()
        for rate_hz, slices in groupby(self._slices(), key=itemgetter(1)):
            resampler = Resampler(rate_hz, round(stream.samplerate))
            for samples, _ in slices:
                samples = np.nan_to_num(samples).clip(-1, 1)
                self.own_sound.note(samples, rate_hz)
                stream.write(np.repeat(resampler.process(samples)[:, None], stream.channels, axis=1))

    def _keep_time(self) -> None:
        started = due = time.monotonic()
        for samples, rate_hz in self._slices():
            due = max(due, time.monotonic() - _LATENCY_SECONDS) + len(samples) / rate_hz
            time.sleep(max(0, due - time.monotonic()))
            if due - started > _RETRY_SECONDS:
                return

    def _slices(self) -> Iterator[tuple[Floats, int]]:
        """Until the device changes or there is a lull: an open stream would stop a rescan."""
        device, primed = self.device, False
        while device == self.device:
            primed = primed and bool(self._monitored or self._await_work(_LATENCY_SECONDS))
            if not self._await_work(_LINGER_SECONDS):
                return
            with self._changed:
                sound = self._sound
                audio = self._monitored.popleft() if sound is None and self._monitored else None
            if audio is not None:
                if not primed:  # a call's audio comes just in time, so it needs a cushion
                    yield np.zeros(round(_LATENCY_SECONDS * RATE_HZ), np.float32), RATE_HZ
                    primed = True
                yield _mono(audio), RATE_HZ
            elif sound and (samples := self._next_of(sound)) is not None:
                yield samples, sound.rate_hz
                sound.written_seconds += len(samples) / sound.rate_hz
                sound.written_at = time.monotonic()

    def _next_of(self, sound: _Sound) -> Floats | None:
        try:
            return next(sound.slices)
        except StopIteration:
            pass
        except InputError as error:
            self.problem = str(error)
        except Exception:
            _log.exception("Playback failed")
        with self._changed:
            if self._sound is sound:
                self._sound = None
                self._monitored.clear()
        return None

    def _await_work(self, timeout_seconds: float | None) -> bool:
        with self._changed:
            ready = self._changed.wait_for(lambda: self._sound or self._monitored or self._closed, timeout_seconds)
            return bool(ready) and not self._closed
