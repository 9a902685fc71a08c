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


class Cepstra:
    """Leaves out the zeroth coefficient, which is the level of the call."""

    def __init__(self, count: int = 19) -> None:
        angles = np.outer(np.arange(_FILTERS) + 0.5, np.arange(1, count + 1)) * np.pi / _FILTERS
        self._cosines = (np.cos(angles) * np.sqrt(2 / _FILTERS)).astype(np.float32)
        self._history = Lookback(_DELTA_FRAMES)

    def process(self, power: Floats) -> Floats:
        """For each frame, `count` coefficients and then their deltas."""
        cepstra = np.log(power @ _FILTER_BANK) @ self._cosines
        return np.concatenate([cepstra, cepstra - self._history.extend(cepstra)[:-_DELTA_FRAMES]], axis=1)
