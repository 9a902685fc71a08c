"""The last few seconds of a channel's frames."""

from collections import deque

from engine.signal.chain import Frames


class FrameBuffer:
    """Holds the newest block, and `reach` frames before it. Frames count from the start of the call."""

    def __init__(self, reach: int) -> None:
        self._reach = reach
        self._blocks: deque[tuple[int, Frames]] = deque()
        self._count = 0

    def append(self, frames: Frames) -> None:
        while len(self._blocks) > 1 and self._blocks[1][0] <= self._count - self._reach:
            self._blocks.popleft()
        self._blocks.append((self._count, frames))
        self._count += len(frames)

    def __getitem__(self, span: slice) -> Frames:
        blocks = [(first, each) for first, each in self._blocks if span.start - len(each) < first < span.stop]
        joined = Frames.joined([each for _, each in blocks]) if len(blocks) > 1 else blocks[0][1]
        return joined[span.start - blocks[0][0] : span.stop - blocks[0][0]]
