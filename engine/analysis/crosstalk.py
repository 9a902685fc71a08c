"""Compares a call's channels frame by frame: which is a copy of another, and which is under another's speech."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.signal.chain import Frames
from engine.signal.lookback import Lookback, windows
from engine.units import Flags, Floats, to_frames

_ALIKE = 0.75
_DROWNED_DB, _FAINT_DB = 3.0, 12.0
_OWN_FRAMES, _ECHO_FRAMES = to_frames(0.3), to_frames(0.7)
_SILENT_DB = np.float32(-200)


def _likeness(first: Floats, second: Floats) -> Floats:
    first, second = (shape - shape.mean(axis=1, keepdims=True) for shape in (first, second))
    return (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1) + 1e-9)


@dataclass(frozen=True, eq=False)
class Comparison:
    """Arrays are (channel, frame)."""

    speech: Flags
    """None on a channel that copies another."""
    drowned: Flags
    """Another channel has louder speech just now."""
    faint: Flags
    """So far under another channel's recent speech that it is not drawn."""
    duplicated: Flags
    """By frame alone: some channel is a copy."""


class Crosstalk:
    """Keeps what it has seen of a call's channels so far."""

    def __init__(self, channels: int) -> None:
        self._levels = Lookback()
        self._itself = np.eye(channels, dtype=bool)
        self._spoken = np.zeros(channels)
        self._copied = np.zeros(channels)

    def process(self, channels: Sequence[Frames]) -> Comparison:
        speech = np.array([frames.speech for frames in channels])
        if len(channels) == 1:
            never = np.zeros_like(speech)
            return Comparison(speech, never, never, never[0])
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

        recent = self._levels.extend("levels", np.where(speech, level_db, _SILENT_DB).T, _ECHO_FRAMES - 1)
        lately = windows(recent, _ECHO_FRAMES)
        now_db = lately[-_OWN_FRAMES:].max(axis=0)
        drowned = now_db < self._loudest_other(now_db) - _DROWNED_DB
        faint = now_db < self._loudest_other(lately.max(axis=0)) - _FAINT_DB
        return Comparison(speech, drowned.T, faint.T, duplicate.any(axis=0))

    def _loudest_other(self, level_db: Floats) -> Floats:
        return np.where(self._itself, _SILENT_DB, level_db[:, None]).max(axis=2)
