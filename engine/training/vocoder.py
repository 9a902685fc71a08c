"""Takes speech apart into vocal tract and source, and puts it together with either changed."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from engine.units import RATE_HZ, Floats
from models.probability import Array

_STEP = 64
_SIZE = 4 * _STEP
_WINDOW = np.hanning(_SIZE + 1)[:-1].astype(np.float32)
_HZ = fft.rfftfreq(_SIZE, 1 / RATE_HZ)

Spectra = NDArray[np.complex64]


def _spectra(samples: Floats) -> Spectra:
    padded = np.pad(samples.astype(np.float32), (_SIZE, _SIZE))
    return fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, _SIZE)[::_STEP] * _WINDOW)


def _samples(spectra: Spectra, count: int) -> Floats:
    quarters = (fft.irfft(spectra) * _WINDOW / 1.5).reshape(-1, 4, _STEP)
    overlapped = np.sum([np.roll(quarters[:, i], i, axis=0) for i in range(4)], axis=0)
    return overlapped.ravel()[_SIZE : _SIZE + count].astype(np.float32)


def _log_envelope(spectra: Spectra, pitch_hz: float) -> Floats:
    """Averaging over one harmonic's width leaves the vocal tract and removes the pitch."""
    power = ndimage.uniform_filter1d(np.abs(spectra) ** 2, max(3, round(pitch_hz / _HZ[1]) | 1))
    cepstrum = fft.irfft(0.5 * np.log(np.maximum(power, 1e-10)))
    keep = min(40, int(0.75 * RATE_HZ / pitch_hz))
    cepstrum[:, keep : 1 - keep] = 0
    return fft.rfft(cepstrum).real


def _minimum_phase(log_envelope: Floats) -> Spectra:
    cepstrum = fft.irfft(log_envelope)
    cepstrum[:, 1 : _SIZE // 2] *= 2
    cepstrum[:, _SIZE // 2 :] = 0
    return np.exp(fft.rfft(cepstrum))


def revoiced(samples: Floats, old_pitch_hz: float, new_hz: Array, voicing: Array, breath: Array) -> Floats:
    """Replaces the vocal folds. `new_hz`, `voicing` (0 to 1) and the `breath` noise have a value for each sample."""
    half_phase = np.pi * (np.cumsum(new_hz, dtype=np.float64) / RATE_HZ % 1) + 1e-6
    harmonics = np.floor(RATE_HZ / 2 / new_hz)
    pulses = (np.sin((2 * harmonics + 1) * half_phase) / np.sin(half_phase) - 1) / np.sqrt(2 * harmonics)
    tract = _minimum_phase(_log_envelope(_spectra(samples), old_pitch_hz))
    voiced = _samples(_spectra(pulses + breath) * tract, len(samples)) / np.linalg.norm(_WINDOW)
    return (voicing * voiced + (1 - voicing) * samples).astype(np.float32)


def shouted(samples: Floats, pitch_hz: float, lift_hz: float, tilt_db: float) -> Floats:
    """Shouting lifts the first formant and flattens the spectrum; the higher formants stay."""
    spectra = _spectra(samples)
    envelope = _log_envelope(spectra, pitch_hz)
    source_hz = _HZ - lift_hz * np.interp(_HZ, [0, 350, 750, 1800], [0, 1, 1, 0])
    moved = envelope[:, np.round(source_hz / _HZ[1]).astype(int)]
    tilt = 10 ** (tilt_db / 20 * np.interp(_HZ, [200, 1200, 2800, 4000], [0, 0.75, 1, 0.7]))
    return _samples(spectra * np.exp(np.clip(moved - envelope, -2.5, 2.5)) * tilt.astype(np.float32), len(samples))
