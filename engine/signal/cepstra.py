"""Mel-frequency cepstral coefficients and their deltas."""

import numpy as np

from engine.signal.lookback import Lookback
from engine.signal.spectrum import BIN_HZ
from engine.signal.telephone import BAND_HZ
from engine.units import Floats

_FILTERS = 26
_DELTA_FRAMES = 2


def _mel(hz: Floats) -> Floats:
    return np.log1p(hz / 700)


_LOWEST_MEL, _HIGHEST_MEL = _mel(np.array(BAND_HZ))
_CENTRES = np.linspace(_LOWEST_MEL, _HIGHEST_MEL, _FILTERS + 2)
_FILTER_BANK = np.maximum(0, 1 - np.abs(_mel(BIN_HZ)[:, None] - _CENTRES[1:-1]) / np.diff(_CENTRES)[0]).astype(
    np.float32
)
_COSINES = np.sqrt(2 / _FILTERS) * np.cos(np.outer(np.arange(_FILTERS) + 0.5, range(_FILTERS)) * np.pi / _FILTERS)
_COSINES = _COSINES.astype(np.float32)


def mel_cepstra(power: Floats, past: Lookback | None = None, count: int = 19) -> Floats:
    """For each frame, `count` coefficients and then their deltas. The zeroth, which is the level, is left out."""
    rows = np.log(power.reshape(-1, len(BIN_HZ)) @ _FILTER_BANK) @ _COSINES[:, 1 : count + 1]
    cepstra = rows.reshape(*power.shape[:-1], count)
    earlier = (past or Lookback()).extend("cepstra", cepstra, _DELTA_FRAMES)[:-_DELTA_FRAMES]
    return np.concatenate([cepstra, cepstra - earlier], axis=-1)
