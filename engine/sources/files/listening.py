"""A span of a recording as a reviewer wants to hear it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np

from engine.signal.telephone import TelephoneLine
from engine.sources.files.recording import Recording
from engine.units import RATE_HZ, Floats, to_samples


@dataclass(frozen=True)
class PlaybackSpan:
    """A span to play, and how: looped, slowed, or cut to the telephone band."""

    start_seconds: float
    end_seconds: float
    from_seconds: float
    """Where it begins. A loop goes back to the start."""
    loop: bool = False
    speed: float = 1.0
    telephone_band: bool = False

    def rate_hz(self, recording_hz: int) -> int:
        return RATE_HZ if self.telephone_band else recording_hz

    def position_seconds(self, heard_seconds: float) -> float:
        """Where in the recording playback is, after that much listening."""
        position = self.from_seconds + heard_seconds * self.speed
        if self.loop:
            return self.start_seconds + (position - self.start_seconds) % (self.end_seconds - self.start_seconds)
        return min(position, self.end_seconds)

    def blocks(self, open_recording: Callable[[], Recording]) -> Iterator[Floats]:
        """(sample, channel). The recording is opened by whichever thread reads them."""
        with open_recording() as recording:
            blocks = self._spans(recording)
            if self.telephone_band:
                lines = [TelephoneLine(recording.rate_hz) for _ in range(recording.channels)]
                blocks = (np.stack([line.process(b[:, n]) for n, line in enumerate(lines)], axis=1) for b in blocks)
            if self.speed != 1:
                blocks = _at_speed(blocks, self.speed, self.rate_hz(recording.rate_hz), recording.channels)
            yield from blocks

    def _spans(self, recording: Recording) -> Iterator[Floats]:
        start = self.from_seconds
        while True:
            wanted = left = to_samples(self.end_seconds - start, recording.rate_hz)
            for block in recording.blocks(start):
                yield block[:left]
                left = max(0, left - len(block))
                if not left:
                    break
            if not self.loop or (left == wanted and start == self.start_seconds):
                return
            yield np.zeros((left, recording.channels), np.float32)  # so that every round takes the same time
            start = self.start_seconds


def _at_speed(blocks: Iterable[Floats], speed: float, rate_hz: int, channels: int) -> Iterator[Floats]:
    """FFmpeg's `atempo`, which keeps the pitch."""
    graph, layout = av.filter.Graph(), f"{channels}c"
    source = graph.add_abuffer(format="flt", sample_rate=rate_hz, layout=layout, time_base=Fraction(1, rate_hz))
    graph.link_nodes(source, graph.add("atempo", str(speed)), graph.add("abuffersink")).configure()

    def ready() -> Iterator[Floats]:
        try:
            while isinstance(frame := graph.pull(), av.AudioFrame):
                yield np.array(frame.to_ndarray(), np.float32).reshape(-1, channels)
        except (av.BlockingIOError, av.EOFError):
            return

    for block in filter(len, blocks):
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(block).reshape(1, -1), "flt", layout)
        frame.sample_rate = rate_hz
        graph.push(frame)
        yield from ready()
    graph.push(None)
    yield from ready()
