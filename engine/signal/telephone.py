"""Reduces one channel to telephone quality: 8 kHz, 300-3400 Hz."""

import numpy as np

from engine.signal.lookback import Lookback
from engine.signal.resampler import Resampler
from engine.units import RATE_HZ, Floats

BAND_HZ = (300, 3400)


def band_pass_taps(low_hz: float, high_hz: float, count: int) -> Floats:
    """A windowed-sinc filter. scipy.signal has one, but takes longer to import than a short call to analyse."""
    time = np.arange(count) - (count - 1) / 2

    def low_pass(edge_hz: float) -> Floats:
        taps = np.sinc(2 * edge_hz / RATE_HZ * time) * np.hamming(count)
        return (taps / taps.sum()).astype(np.float32)

    return low_pass(high_hz) - low_pass(low_hz)


_TAPS = band_pass_taps(*BAND_HZ, count=129)


class TelephoneLine:
    """Resampler and band filter, with their state kept across blocks."""

    def __init__(self, rate_hz: int = RATE_HZ) -> None:
        self._resampler = Resampler(rate_hz, RATE_HZ)
        self._history = Lookback()

    def process(self, samples: Floats, last: bool = False) -> Floats:
        samples = self._resampler.process(samples, last)
        if not len(samples):
            return samples
        return np.convolve(self._history.extend("samples", samples, len(_TAPS) - 1), _TAPS, "valid")


def telephone_band(samples: Floats, rate_hz: int = RATE_HZ) -> Floats:
    """A whole mono recording as the engine hears it."""
    return TelephoneLine(rate_hz).process(samples, last=True)
