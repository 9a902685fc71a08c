"""Long recordings for the benchmarks of files and the library."""

import numpy as np
import soundfile

from engine.units import RATE_HZ
from tests.calls import conversation
from tests.support import speech


def long_call(path, minutes):
    """Two voices taking turns on one channel, as µ-law WAV."""
    minute = np.resize(conversation(speech("woman"), speech("man"), turns=20).sum(axis=1), 60 * RATE_HZ)
    noise = np.random.default_rng(0)
    with soundfile.SoundFile(path, "w", RATE_HZ, 1, "ULAW") as file:
        for _ in range(minutes):
            file.write(minute + noise.normal(0, 0.001, len(minute)))
    return path
