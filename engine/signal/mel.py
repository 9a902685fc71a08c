"""The log-mel spectrogram that Whisper's encoder was trained on, computed from telephone audio."""

import numpy as np

from engine.signal.lookback import windows
from engine.units import RATE_HZ, Floats
from models.encoder import MEL_BANDS

# Whisper's 25 ms windows every 10 ms. At half its sampling rate the bins fall on the same frequencies.
_WINDOW = np.hanning(201)[:-1].astype(np.float32)
_STEP_SAMPLES = 80
_HEARD_HZ = (250, 3500)
_RANGE_DECADES = 6.0  # below this, a spectrum says only how the recording was quantised
_PEAK = 1.2  # where speech at a usual level peaks, in Whisper's units


def _filter_bank() -> Floats:
    """Slaney's scale, linear up to 1 kHz, with the bands outside the telephone's left empty."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / log_step, MEL_BANDS + 2)
    edges_hz = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(log_step * (mels - 15)))
    bin_hz = np.fft.rfftfreq(len(_WINDOW), 1 / RATE_HZ)
    bank = np.zeros((len(bin_hz), MEL_BANDS), np.float32)
    for band, (low, centre, high) in enumerate(windows(edges_hz, 3).T):
        if _HEARD_HZ[0] < centre < _HEARD_HZ[1]:
            bank[:, band] = np.interp(bin_hz, [low, centre, high], [0, 2 / (high - low), 0])
    return bank


_FILTER_BANK = _filter_bank()


def log_mel(samples: Floats) -> Floats:
    """(step, band) for a stretch of speech, against its own peak, so that the level of the call says nothing."""
    half = len(_WINDOW) // 2
    frames = windows(np.pad(samples, (half, half - 1)), len(_WINDOW)).T[::_STEP_SAMPLES]
    decades = np.log10(np.abs(np.fft.rfft(frames * _WINDOW)) ** 2 @ _FILTER_BANK + 1e-30)
    return (_PEAK + np.maximum(decades - decades.max(), -_RANGE_DECADES) / 4).astype(np.float32)
