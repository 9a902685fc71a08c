"""Recognises Callerscope's own output on its input, as when a tap on the headset also hears a replay."""

import time

import numpy as np

from engine.signal.resampler import Resampler
from engine.units import HOP_SAMPLES, RATE_HZ, Floats

_WINDOW = 5 * HOP_SAMPLES
_PLAYED = 2**15
_MEMORY_SECONDS = 3.0
_ALIKE = 0.7
"""A copy is near 1. Other words in the same voice seldom reach this."""


class OwnSound:
    """Removes what was just played from the input. The player's thread calls `note`; the analysis, `removed_from`."""

    def __init__(self) -> None:
        self._played = np.zeros(_PLAYED, np.float32)
        self._played_at = -np.inf
        self._resampler, self._rate_hz = Resampler(RATE_HZ, RATE_HZ), RATE_HZ
        self._heard = np.zeros((0, 0), np.float32)

    @property
    def _recent(self) -> bool:
        return time.monotonic() - self._played_at < _MEMORY_SECONDS

    def note(self, samples: Floats, rate_hz: int) -> None:
        if rate_hz != self._rate_hz:
            self._resampler, self._rate_hz = Resampler(rate_hz, RATE_HZ), rate_hz
        before = self._played if self._recent else np.zeros(_PLAYED, np.float32)
        self._played = np.concatenate([before, self._resampler.process(samples)])[-_PLAYED:]
        self._played_at = time.monotonic()

    def removed_from(self, audio: Floats) -> Floats:
        """(sample, channel) at 8 kHz, with silence for each hop that is a copy of what was just played."""
        if not self._recent:
            self._heard = self._heard[:0]
            return audio
        if self._heard.shape != (_WINDOW, audio.shape[1]):
            self._heard = np.zeros((_WINDOW, audio.shape[1]), np.float32)
        heard, cleaned = np.concatenate([self._heard, audio]), audio.copy()
        self._heard = heard[-_WINDOW:]

        # Differences, because the low harmonics of any two vowels are much alike.
        played, heard = (np.diff(each, axis=0, prepend=each[:1]) for each in (self._played, heard))
        running = np.concatenate([[0], np.cumsum(played**2, dtype=np.float64)])
        played_power = running[_WINDOW:] - running[:-_WINDOW]
        played_power += 1e-4 * played_power.max() + 1e-9  # the envelope spreads a little, even into silence
        spectrum = np.fft.rfft(played)
        for start in range(0, len(audio) - HOP_SAMPLES + 1, HOP_SAMPLES):
            for channel, window in enumerate(heard[start + HOP_SAMPLES : start + HOP_SAMPLES + _WINDOW].T):
                # From one side of the spectrum comes the envelope, which a delay of half a sample does not lower.
                product = spectrum * np.fft.rfft(window, _PLAYED).conj()
                match = 2 * np.abs(np.fft.ifft(product, _PLAYED))[: len(played_power)]
                if (match**2 / played_power).max() > _ALIKE**2 * (window @ window):
                    cleaned[start : start + HOP_SAMPLES, channel] = 0
        return cleaned
