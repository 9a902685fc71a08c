"""Speech detection from the variance of the energy in several bands."""

import numpy as np

from engine.signal.lookback import Lookback, windows
from engine.signal.spectrum import BIN_HZ
from engine.units import Flags, Floats

_BAND_EDGES_HZ = (250, 600, 1000, 1600, 2400)
_BAND_STARTS = np.searchsorted(BIN_HZ, _BAND_EDGES_HZ)
_VARIANCE_FRAMES = 20
_PEAK_FRAMES = 50
_LEAST_VARIANCE_DB2 = 4.0
_LEAST_LEVEL_DB = -110.0
_LOUDNESS_RANGE_DB = 40.0


def detect_speech(power: Floats, past: Lookback | None = None) -> tuple[Flags, Floats, Floats]:
    """For each frame: may it be speech, its level in dBFS, and its loudness (0 to 1) within the last second.

    Syllables swing the energy of some band within 0.4 s; hum, hiss and steady tones do not. This is lenient on purpose,
    to keep speech under noise. The network then rejects other sounds that swing.
    """
    past = past or Lookback()
    bands = np.add.reduceat(power, _BAND_STARTS, axis=-1)
    level_db = 10 * np.log10(bands.sum(axis=-1))
    recent = windows(past.extend("bands", 10 * np.log10(bands), _VARIANCE_FRAMES - 1), _VARIANCE_FRAMES)
    swing = recent - recent.sum(axis=0) / _VARIANCE_FRAMES
    variance = (swing * swing).sum(axis=0).max(axis=-1) / _VARIANCE_FRAMES
    peak_db = windows(past.extend("levels", level_db, _PEAK_FRAMES - 1), _PEAK_FRAMES).max(axis=0)
    loudness = np.maximum(1 + (level_db - peak_db) / _LOUDNESS_RANGE_DB, 0)
    return (variance > _LEAST_VARIANCE_DB2) & (level_db > _LEAST_LEVEL_DB) & (loudness > 0), level_db, loudness
