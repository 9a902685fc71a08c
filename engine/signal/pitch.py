"""Pitch from Praat, for speech whose fundamental the telephone band has removed."""

import numpy as np
import parselmouth

from engine.signal.history import History
from engine.signal.telephone import band_pass_taps
from engine.units import FRAME_SECONDS, HOP_FRAMES, HOP_SAMPLES, RATE_HZ, Flags, Floats

FLOOR_HZ, CEILING_HZ = 65.0, 650.0
_DECIMATION = 4
_TAPS = band_pass_taps(50, 750, count=81)
_HOP = HOP_SAMPLES // _DECIMATION
_WINDOW_SECONDS = 0.05  # three periods at the floor, rounded up


class PitchTracker:
    """Rectifying brings the fundamental back. Praat then sees one hop at a time, on a fixed grid.

    Its answer depends on the piece it is given, and it holds the GIL for as long as the piece takes.
    """

    def __init__(self, step_seconds: float = FRAME_SECONDS) -> None:
        self._step_seconds = step_seconds
        self._per_hop = round(HOP_FRAMES * FRAME_SECONDS / step_seconds)
        # The overlap that makes Praat fit exactly `_per_hop` frames in a piece.
        self._overlap = round(
            (min(_WINDOW_SECONDS, 3 / FLOOR_HZ + step_seconds / 2) - step_seconds) * RATE_HZ / _DECIMATION
        )
        self._unfiltered = History(len(_TAPS) - 1)
        self._filtered = History(self._overlap)

    def process(self, samples: Floats, speech: Flags) -> Floats:
        """f0 at each step of whole hops of telephone speech; NaN where unvoiced or where `speech` is not set."""
        # A little of the plain signal keeps high voices, whose fundamental is still in the band.
        rectified = np.abs(samples) + 0.35 * samples
        low = np.convolve(self._unfiltered.extend(rectified), _TAPS, "valid")[::_DECIMATION]
        pieces = self._filtered.extend(low).astype(np.float64)
        pitch_hz = np.zeros((len(samples) // HOP_SAMPLES, self._per_hop), np.float32)
        for hop in np.flatnonzero(speech.reshape(-1, HOP_FRAMES).any(axis=1)).tolist():
            sound = parselmouth.Sound(pieces[hop * _HOP : (hop + 1) * _HOP + self._overlap], RATE_HZ / _DECIMATION)
            pitch = sound.to_pitch_ac(self._step_seconds, FLOOR_HZ, 4, octave_cost=0.045, pitch_ceiling=CEILING_HZ)
            pitch_hz[hop] = pitch.selected_array["frequency"]
        pitch_hz = pitch_hz.ravel()
        pitch_hz[(pitch_hz == 0) | ~np.repeat(speech, self._per_hop // HOP_FRAMES)] = np.nan
        return pitch_hz
