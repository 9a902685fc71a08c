"""Pitch from Praat, for speech whose fundamental the telephone band has removed."""

import numpy as np
import parselmouth
from numpy.typing import NDArray

from engine.signal.lookback import Lookback
from engine.units import FRAME_SECONDS, HOP_FRAMES, HOP_SAMPLES, RATE_HZ, Flags, Floats

FLOOR_HZ, CEILING_HZ = 65.0, 650.0

_PIECE_SAMPLES = 1024
_ENVELOPE_RATE_HZ = 2000
_HZ = np.fft.rfftfreq(_PIECE_SAMPLES, 1 / RATE_HZ)[:256]
_TAPER = np.sin(np.interp(np.arange(_PIECE_SAMPLES), [0, 50, 973, 1023], [0, 1, 1, 0]) * np.pi / 2).astype("f4") ** 2
_NEIGHBOURS = (np.abs(_HZ[:, None] - _HZ) < 200).astype("f4")
_HARMONICS = np.interp(_HZ, [200, 280, 1600, 2000], [0, 1, 1, 0]).astype("f4")
_FUNDAMENTALS = np.interp(_HZ[:129], [30, 60, 700, 1000], [0, 1, 1, 0]).astype("f4")
# By pitch. Hiss often repeats a little over one short period; a high voice repeats almost exactly.
_LEAST_STRENGTH = ([150, 300, 500], [0.3, 0.55, 0.7])


def _envelopes(pieces: Floats) -> NDArray[np.floating]:
    """Neighbouring harmonics beat at the fundamental, so rectifying brings it back.

    The formants are flattened first, or one strong harmonic would pass for the pitch.
    """
    spectra = np.fft.rfft(pieces * _TAPER)[:, : len(_HZ)]
    spectra *= _HARMONICS / np.sqrt(np.sqrt(np.abs(spectra) ** 2 @ _NEIGHBOURS + 1e-20))
    rectified = np.abs(np.fft.ifft(spectra, 2 * len(_HZ)))
    return np.fft.irfft(np.fft.rfft(rectified)[:, : len(_FUNDAMENTALS)] * _FUNDAMENTALS)


class PitchTracker:
    """Praat sees one hop at a time, on a fixed grid.

    Its answer depends on the piece it is given, and it holds the GIL for as long as the piece takes.
    """

    def __init__(self, step_seconds: float = FRAME_SECONDS) -> None:
        self._step_seconds = step_seconds
        self._per_hop = round(HOP_FRAMES * FRAME_SECONDS / step_seconds)
        # Praat's window is three periods at the floor. This length fits exactly `_per_hop` of them.
        seconds = (self._per_hop - 1) * step_seconds + 3 / FLOOR_HZ + min(0.004, step_seconds / 2)
        spare = round((_PIECE_SAMPLES / RATE_HZ - seconds) * _ENVELOPE_RATE_HZ)
        self._heard = slice(spare // 2, spare // 2 - spare)
        self._history = Lookback(_PIECE_SAMPLES - HOP_SAMPLES)

    def process(self, samples: Floats, speech: Flags) -> Floats:
        """f0 at each step of whole hops of telephone speech; NaN where unvoiced or where `speech` is not set."""
        joined = self._history.extend(samples)
        found = np.zeros((len(samples) // HOP_SAMPLES, self._per_hop), [("frequency", "f8"), ("strength", "f8")])
        if hops := np.flatnonzero(speech.reshape(-1, HOP_FRAMES).any(axis=1)).tolist():
            pieces = np.array([joined[hop * HOP_SAMPLES :][:_PIECE_SAMPLES] for hop in hops])
            found[hops] = [self._praat(piece) for piece in _envelopes(pieces)[:, self._heard].astype(np.float64)]
        pitch_hz, strength = found["frequency"].ravel(), found["strength"].ravel()
        voiced = (pitch_hz > 0) & (strength > np.interp(pitch_hz, *_LEAST_STRENGTH))
        return np.where(voiced & np.repeat(speech, self._per_hop // HOP_FRAMES), pitch_hz, np.nan).astype(np.float32)

    def _praat(self, envelope: NDArray[np.floating]) -> NDArray[np.void]:
        # An envelope repeats at twice the period nearly as well, hence the high octave cost. That cost also
        # counts against calling a low voice voiced, hence the low threshold.
        pitch = parselmouth.Sound(envelope, _ENVELOPE_RATE_HZ).to_pitch_ac(
            self._step_seconds, FLOOR_HZ, 4, voicing_threshold=0.15, octave_cost=0.13, pitch_ceiling=CEILING_HZ
        )
        return pitch.selected_array
