"""Recognises the tones that a line plays once the far end has hung up: busy, congestion and dial tone.

Countries differ (ITU-T E.180 and its list of national tones), but nearly all use one or two steady frequencies between
350 and 450 Hz, or North America's 480 and 620 Hz. Busy and congestion are on and off for 0.1 to 0.75 s at a time, and
dial tone is unbroken. Ringing, as in a transfer, has the same frequencies and must not end a call: it is on for 2.5 s
at most, and has a pause of 2 s or more after every one or two bursts. So has call waiting.
"""

import numpy as np

from engine.units import HOP_SAMPLES, RATE_HZ, Floats

_FRAME_SAMPLES = HOP_SAMPLES // 2
_WINDOW = np.hanning(_FRAME_SAMPLES).astype(np.float32)
_HZ = np.fft.rfftfreq(_FRAME_SAMPLES, 1 / RATE_HZ)
_BAND, _ABOVE_HUM = (_HZ >= 300) & (_HZ <= 675), _HZ >= 150
_PURITY = 0.9
_DRIFT_HZ = 6.0  # no voice is this steady from one burst to the next
_CONTRAST = 10.0  # in power, over the quietest recent frame: a whine that is always there is no tone


def _frames(seconds: float) -> int:
    return round(seconds * RATE_HZ / _FRAME_SAMPLES)


_MEMORY_FRAMES, _DIAL_FRAMES = _frames(8), _frames(3)
_LEAST_FRAMES, _MOST_FRAMES = _frames(0.08), _frames(0.85)


class HangUpTones:
    """Listens to each channel of a call from its start."""

    def __init__(self, channels: int) -> None:
        self._pitch_hz = self._power = np.zeros((channels, 0))

    def hear(self, audio: Floats) -> int | None:
        """Takes whole hops as (sample, channel). Once it is sure of a tone, returns how many samples ago it began."""
        count = len(audio) // _FRAME_SAMPLES
        frames = audio[: count * _FRAME_SAMPLES].T.reshape(audio.shape[1], count, _FRAME_SAMPLES)
        spectra = np.abs(np.fft.rfft(frames * _WINDOW)) ** 2
        power = spectra[..., _BAND].sum(axis=2) + 1e-12
        pure = power > _PURITY * spectra[..., _ABOVE_HUM].sum(axis=2)
        pitch_hz = np.where(pure, spectra[..., _BAND] @ _HZ[_BAND] / power, np.nan)
        self._power = np.concatenate([self._power[:, -_MEMORY_FRAMES:], power], axis=1)
        self._pitch_hz = np.concatenate([self._pitch_hz[:, -_MEMORY_FRAMES:], pitch_hz], axis=1)
        for pitches, powers in zip(self._pitch_hz, self._power, strict=True):
            pitches = np.where(powers > _CONTRAST * powers.min(initial=np.inf), pitches, np.nan)
            if (start := _tone_start(pitches, count)) is not None:
                return (len(pitches) - start + 1) * _FRAME_SAMPLES  # the frame in which it began is not pure
        return None


def _tone_start(pitch_hz: np.ndarray, new_frames: int) -> int | None:
    """The first frame of a tone that was still sounding in, or just before, the new frames."""
    recent = pitch_hz[-new_frames - _frames(0.3) :]
    if not len(recent := recent[recent > 0]):
        return None
    off_pitch = np.abs(pitch_hz - np.median(recent)) > _DRIFT_HZ
    starts, ends = np.flatnonzero(np.diff(pitch_hz > 0, prepend=False, append=False)).reshape(-1, 2).T
    bursts: list[tuple[int, int]] = []
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        if end - start <= _LEAST_FRAMES or off_pitch[start + 1 : end - 1].any():
            continue
        if end - start >= _DIAL_FRAMES:
            return start
        if end == len(pitch_hz):
            break
        follows = bursts and _LEAST_FRAMES <= start - bursts[-1][1] <= _MOST_FRAMES
        bursts = [*(bursts if follows else []), (start, end)] if end - start <= _MOST_FRAMES else []
        # Three equal bursts are enough. Uneven ones may be Italy's call waiting, which stops at three.
        if len(bursts) >= 4 or (len(bursts) == 3 and np.ptp(np.diff(bursts)) <= 1):
            return bursts[0][0]
    return None
