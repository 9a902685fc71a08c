"""Changes the rate of a stream."""

import av
import numpy as np

from engine.units import Floats


class Resampler:
    """FFmpeg's resampler, which holds back 2 ms of a live call where soxr's holds back 80."""

    def __init__(self, from_hz: int, to_hz: int) -> None:
        self._from_hz = from_hz
        self._resampler = None if from_hz == to_hz else av.AudioResampler("flt", "mono", to_hz)

    def process(self, samples: Floats, last: bool = False) -> Floats:
        samples = np.ascontiguousarray(samples, dtype=np.float32)
        if self._resampler is None:
            return samples
        frames = []
        if len(samples):
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate = self._from_hz
            frames += self._resampler.resample(frame)
        if last:
            frames += self._resampler.resample(None)
        return np.concatenate([samples[:0], *(frame.to_ndarray()[0] for frame in frames)])
