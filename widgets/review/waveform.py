"""A call's audio at 8 kHz, held for drawing."""

import numpy as np
from numpy.typing import NDArray

from engine.units import FRAME_SAMPLES, RATE_HZ, Floats

_WINDOW = np.hanning(256).astype(np.float32)
_RANGE_DB = 62.0


class Waveform:
    """Gives a call's waveform and spectrogram. One thread appends while the window draws what is there so far."""

    def __init__(self, channels: int, frames: int) -> None:
        self._samples = np.zeros((channels, max(1, frames) * FRAME_SAMPLES), np.float16)
        self._extremes = np.zeros((2, channels, max(1, frames)), np.float32)
        self.loaded, self.complete = 0, False
        """How many samples have been appended, and whether that is all."""
        self.peak = 1e-6

    def append(self, block: Floats) -> None:
        """(channel, sample). A DC offset is taken out, or it would push the drawing off its lane."""
        block = np.nan_to_num(block[:, : self._samples.shape[1] - self.loaded]).clip(-3e4, 3e4)
        if not block.size:
            return
        block -= block.mean(axis=1, keepdims=True)
        stop = self.loaded + block.shape[1]
        self._samples[:, self.loaded : stop] = block
        first, last = self.loaded // FRAME_SAMPLES, -(-stop // FRAME_SAMPLES)
        frames = self.samples(first * FRAME_SAMPLES, last * FRAME_SAMPLES).reshape(len(block), -1, FRAME_SAMPLES)
        self._extremes[:, :, first:last] = frames.min(axis=2), frames.max(axis=2)
        self.peak, self.loaded = max(self.peak, float(np.abs(block).max())), stop

    def samples(self, start: int, stop: int) -> Floats:
        return self._samples[:, start:stop].astype(np.float32)

    def outline(self, channel: int, edges_seconds: NDArray[np.float64]) -> tuple[Floats, Floats]:
        """The least and greatest value between each pair of edges, from −1 to 1."""
        edges = (edges_seconds * RATE_HZ).astype(int).clip(0, self._samples.shape[1] - 1)
        if edges[-1] - edges[0] >= FRAME_SAMPLES * len(edges):
            edges //= FRAME_SAMPLES
            low, high = self._extremes[:, channel, edges[0] : edges[-1] + 1]
        else:
            low = high = self._samples[channel, edges[0] : edges[-1] + 1].astype(np.float32)
        edges -= edges[0]
        # Each column reaches to the next one's first value, so that a close view is an unbroken line.
        lows = np.minimum(np.minimum.reduceat(low, edges)[:-1], low[edges[1:]])
        highs = np.maximum(np.maximum.reduceat(high, edges)[:-1], high[edges[1:]])
        return lows / self.peak, highs / self.peak

    def spectrogram(self, channel: int, centres_seconds: NDArray[np.float64]) -> NDArray[np.uint8]:
        """(frequency from 4 kHz down to 0, column)"""
        samples = self._samples[channel]
        if len(samples) < len(_WINDOW):
            return np.zeros((1, 1), np.uint8)
        windows = np.lib.stride_tricks.sliding_window_view(samples, len(_WINDOW))
        starts = ((centres_seconds * RATE_HZ).astype(int) - len(_WINDOW) // 2).clip(0, len(windows) - 1)
        magnitude = np.abs(np.fft.rfft(windows[starts].astype(np.float32) * _WINDOW))
        level_db = 20 * np.log10(magnitude / np.float32(self.peak * len(_WINDOW) / 10) + np.float32(1e-9))
        return ((1 + level_db / _RANGE_DB).clip(0, 1) * 255).astype(np.uint8).T[::-1]
