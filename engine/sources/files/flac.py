"""Packs a live call's audio for keeping."""

import io

import numpy as np
from numpy.typing import NDArray

from engine.units import RATE_HZ


def to_flac(samples: NDArray[np.float32] | NDArray[np.int16]) -> bytes:
    """From (sample,) or (sample, channel) at 8 kHz."""
    import soundfile

    packed = io.BytesIO()
    soundfile.write(packed, samples, RATE_HZ, "PCM_16", format="FLAC")
    return packed.getvalue()
