"""Short-time spectra: 40 ms windows every 20 ms, long enough to resolve a man's harmonics."""

import numpy as np

from engine.signal.lookback import Lookback
from engine.units import FRAME_SAMPLES, RATE_HZ, Floats

WINDOW_SAMPLES = 2 * FRAME_SAMPLES
BINS = slice(10, 138)
BIN_HZ = np.fft.rfftfreq(WINDOW_SAMPLES, 1 / RATE_HZ)[BINS]
POWER_FLOOR = 1e-16

_WINDOW = np.hanning(WINDOW_SAMPLES + 2)[1:-1].astype(np.float32)
# With this scale a frame's bins add up to its mean square.
_WINDOW *= np.sqrt(2 / (WINDOW_SAMPLES * np.sum(_WINDOW**2)))
_SHAPE_FLOOR = 1e-4


def power_spectra(samples: Floats, past: Lookback | None = None) -> Floats:
    """Takes whole frames, as (sample,) or (stream, sample). Gives (frame, bin) or (frame, stream, bin)."""
    rows = samples.reshape(*samples.shape[:-1], -1, FRAME_SAMPLES).swapaxes(0, -2)
    halves = (past or Lookback()).extend("frames", rows, 1)
    spectrum = np.fft.rfft(np.concatenate([halves[:-1], halves[1:]], axis=-1) * _WINDOW)[..., BINS]
    return (np.abs(spectrum) ** 2 + POWER_FLOOR).astype(np.float32, copy=False)


def spectral_shape(power: Floats) -> Floats:
    """Log power against each frame's own mean, so that the level of the call says nothing."""
    return np.log(power * (power.shape[-1] / power.sum(axis=-1, keepdims=True)) + _SHAPE_FLOOR)
