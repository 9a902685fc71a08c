"""Cuts a channel's speech into stretches, the unit that the encoder hears."""

from dataclasses import dataclass

import numpy as np

from engine.signal.chain import Frames
from engine.signal.mel import log_mel
from engine.units import Flags, Floats, Indexes, to_frames
from models.encoder import Encoder

_MOST_FRAMES = to_frames(1.4)
_PAUSE_FRAMES = to_frames(0.2)
_MARGIN_FRAMES = 2
REACH_FRAMES = _MOST_FRAMES + 2 * _PAUSE_FRAMES
"""How long ago a stretch that ends now can have begun."""

_LEAST_FRAMES = to_frames(0.08)
_EARLY_FRAMES = to_frames(0.3)
_GROUP_FRAMES = 4


@dataclass(frozen=True)
class Stretch:
    """Speech with no real pause in it."""

    start_frame: int
    end_frame: int
    known_frame: int
    """When this much of it was known."""
    finished: bool = True
    """A stretch is also reported as it grows, so that the first reading need not wait for its end."""

    @property
    def with_margins(self) -> slice:
        """The frames that the encoder hears."""
        return slice(max(0, self.start_frame - _MARGIN_FRAMES), min(self.end_frame + _MARGIN_FRAMES, self.known_frame))

    def speech_in(self, frames: Frames) -> Flags:
        """The stretch's own speech, among the frames of `with_margins`."""
        numbers = np.arange(len(frames)) + self.with_margins.start
        return frames.speech & (self.start_frame <= numbers) & (numbers < self.end_frame)


class StretchCutter:
    """A stretch ends at a pause or when it is long enough, so never where the blocks of audio happen to end."""

    def __init__(self) -> None:
        self._frame = self._start = self._end = self._count = 0

    def process(self, speech: Flags) -> list[Stretch]:
        stretches = []
        for speaking in speech.tolist():
            self._frame += 1
            if speaking:
                if not self._count:
                    self._start = self._frame - 1
                self._count, self._end = self._count + 1, self._frame
            if not self._count:
                continue
            if self._frame - self._end >= _PAUSE_FRAMES or self._end - self._start >= _MOST_FRAMES:
                stretches += self.close()
            elif speaking and self._count % _EARLY_FRAMES == 0:
                stretches.append(Stretch(self._start, self._end, self._frame, finished=False))
        return stretches

    def close(self) -> list[Stretch]:
        """Ends the stretch in progress. A click is too short to be one."""
        count, self._count = self._count, 0
        return [Stretch(self._start, self._end, self._frame)] if count >= _LEAST_FRAMES else []


def even_starts(count: int, size: int) -> Indexes:
    """Where each part starts, when `count` things are shared into parts of about `size`."""
    parts = max(1, round(count / size))
    return np.arange(parts) * count // parts


def frame_groups(count: int) -> Indexes:
    """The heads take speech frames a few at a time, which is about one speech sound."""
    return even_starts(count, _GROUP_FRAMES)


def encoded(frames: Frames, speech: Flags, encoder: Encoder) -> Floats:
    """The encoder's mean features for each of the `frame_groups` of the speech in a stretch."""
    features = encoder.encode(log_mel(frames.samples.ravel()))[speech]
    starts = frame_groups(len(features))
    return np.divide(
        np.add.reduceat(features, starts), np.diff(starts, append=len(features))[:, None], dtype=np.float32
    )
