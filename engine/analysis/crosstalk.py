"""Finds speech that belongs to another channel: a duplicate of it, or its echo."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from engine.signal.chain import Frames
from engine.signal.lookback import Lookback, windows
from engine.units import Flags, Floats, to_frames

_ALIKE = 0.75
_FAINT_DB = 12.0
_OWN_FRAMES, _ECHO_FRAMES = to_frames(0.3), to_frames(0.7)
_SILENT_DB = np.float32(-200)


def _likeness(first: Floats, second: Floats) -> Floats:
    first, second = (shape - shape.mean(axis=1, keepdims=True) for shape in (first, second))
    return (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1) + 1e-9)


class Crosstalk:
    def __init__(self, channels: int) -> None:
        self._levels = Lookback(_ECHO_FRAMES - 1)
        self._itself = np.eye(channels, dtype=bool)
        self._spoken = np.zeros(channels)
        self._copied = np.zeros(channels)

    def process(self, channels: Sequence[Frames]) -> tuple[Flags, Flags]:
        """Each channel's own speech as (channel, frame), and for each frame whether some channel is a duplicate."""
        speech = np.array([frames.speech for frames in channels])
        if len(channels) == 1:
            return speech, np.zeros(speech.shape[1], bool)
        level_db = np.array([frames.level_db for frames in channels])
        copy = np.zeros_like(speech)
        for first, second in combinations(range(len(channels)), 2):
            suspect = speech[second] & (np.abs(level_db[first] - level_db[second]) < _FAINT_DB)
            if suspect.any():
                copy[second] |= suspect & (_likeness(channels[first].shape, channels[second].shape) > _ALIKE)
        spoken, copied = self._spoken[:, None] + speech.cumsum(axis=1), self._copied[:, None] + copy.cumsum(axis=1)
        self._spoken, self._copied = spoken[:, -1], copied[:, -1]
        duplicate = copied > 0.6 * spoken
        speech &= ~duplicate

        recent = self._levels.extend(np.where(speech, level_db, _SILENT_DB).T)
        lately = windows(recent, _ECHO_FRAMES)
        # A channel's own longer past must not count against it, so each is compared with the others only.
        others_db = np.where(self._itself, _SILENT_DB, lately.max(axis=0)[:, None]).max(axis=2)
        speech &= (lately[-_OWN_FRAMES:].max(axis=0) > others_db - _FAINT_DB).T
        return speech, duplicate.any(axis=0)
