"""The time base that the whole product shares."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Indexes = NDArray[np.intp]

RATE_HZ = 8000
FRAME_SAMPLES = 160
FRAME_SECONDS = FRAME_SAMPLES / RATE_HZ
HOP_FRAMES = 4
HOP_SAMPLES = HOP_FRAMES * FRAME_SAMPLES
BLOCK_SAMPLES = 64 * HOP_SAMPLES  # the most analysed at once, which keeps the network's layers in the processor's cache


def to_samples(seconds: float, rate_hz: int = RATE_HZ) -> int:
    return round(seconds * rate_hz)


def to_frames(seconds: float) -> int:
    return round(seconds / FRAME_SECONDS)
