"""Pitch from Praat, for speech whose fundamental the telephone band has removed."""

import numpy as np
import parselmouth
from numpy.typing import NDArray

from engine.signal.lookback import Lookback, windows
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


def _praat(envelope: NDArray[np.floating], step_seconds: float) -> NDArray[np.void]:
    # An envelope repeats at twice the period nearly as well, hence the high octave cost. That cost also
    # counts against calling a low voice voiced, hence the low threshold.
    pitch = parselmouth.Sound(envelope, _ENVELOPE_RATE_HZ).to_pitch_ac(
        step_seconds, FLOOR_HZ, 4, voicing_threshold=0.15, octave_cost=0.13, pitch_ceiling=CEILING_HZ
    )
    return pitch.selected_array


def track_pitch(
    samples: Floats, speech: Flags, past: Lookback | None = None, step_seconds: float = FRAME_SECONDS
) -> Floats:
    """f0 at each step; NaN where unvoiced or where `speech` is not set.

    Takes whole hops, as (sample,) with (frame,), or as (stream, sample) with (frame, stream). Praat sees one hop at a
    time, on a fixed grid: its answer depends on the piece it is given, and it holds the GIL while it works.
    """
    per_hop, streams = round(HOP_FRAMES * FRAME_SECONDS / step_seconds), speech.shape[1:]
    # Praat's window is three periods at the floor. This length fits exactly `per_hop` of them.
    seconds = (per_hop - 1) * step_seconds + 3 / FLOOR_HZ + min(0.004, step_seconds / 2)
    spare = round((_PIECE_SAMPLES / RATE_HZ - seconds) * _ENVELOPE_RATE_HZ)
    joined = (past or Lookback()).extend("samples", samples.T, _PIECE_SAMPLES - HOP_SAMPLES)
    spoken = speech.reshape(-1, HOP_FRAMES, *streams).any(axis=1)
    pitch_hz = np.full((len(speech) // HOP_FRAMES, per_hop, *streams), np.nan, np.float32)
    if spoken.any():
        pieces = windows(joined, _PIECE_SAMPLES).T[..., ::HOP_SAMPLES, :].swapaxes(0, -2)[spoken]
        envelopes = _envelopes(pieces)[:, spare // 2 : spare // 2 - spare].astype(np.float64)
        found = np.empty((len(pieces), per_hop), [("frequency", "f8"), ("strength", "f8")])
        for index, envelope in enumerate(envelopes):
            found[index] = _praat(envelope, step_seconds)
        hz = found["frequency"]
        voiced = (hz > 0) & (found["strength"] > np.interp(hz, *_LEAST_STRENGTH))
        pitch_hz.swapaxes(1, -1)[spoken] = np.where(voiced, hz, np.nan)
    return np.where(np.repeat(speech, per_hop // HOP_FRAMES, axis=0), pitch_hz.reshape(-1, *streams), np.float32("nan"))
