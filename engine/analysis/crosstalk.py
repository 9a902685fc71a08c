"""Compares a call's channels frame by frame: which is a copy of another, and which is under another's speech."""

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
    """Arrays are (frame, call, channel)."""

    speech: Flags
    """None on a channel that copies another."""
    drowned: Flags
    """Another channel has louder speech just now."""
    faint: Flags
    """So far under another channel's recent speech that it is not drawn."""
    duplicated: Flags
    """By frame and call alone: some channel is a copy."""


def compare_channels(frames: Frames, channels: int, past: Lookback) -> Comparison:
    """Takes the streams of some calls, in which each call's channels are next to one another."""
    speech = frames.speech.reshape(len(frames), -1, channels)
    if channels == 1:
        never = np.zeros_like(speech)
        return Comparison(speech, never, never, never[..., 0])
    level_db, shape = frames.level_db.reshape(speech.shape), frames.shape.reshape(*speech.shape, -1)
    copy = np.zeros_like(speech)
    for first, second in combinations(range(channels), 2):
        suspect = speech[..., second] & (np.abs(level_db[..., first] - level_db[..., second]) < _FAINT_DB)
        if suspect.any():
            copy[suspect, second] |= _likeness(shape[suspect, first], shape[suspect, second]) > _ALIKE
    duplicate = past.total("copied", copy) > 0.6 * past.total("spoken", speech)
    speech = speech & ~duplicate

    lately = windows(past.extend("levels", np.where(speech, level_db, _SILENT_DB), _ECHO_FRAMES - 1), _ECHO_FRAMES)
    now_db = lately[-_OWN_FRAMES:].max(axis=0)
    drowned = now_db < _loudest_other(now_db) - _DROWNED_DB
    faint = now_db < _loudest_other(lately.max(axis=0)) - _FAINT_DB
    return Comparison(speech, drowned, faint, duplicate.max(axis=-1))


def _loudest_other(level_db: Floats) -> Floats:
    return np.where(np.eye(level_db.shape[-1], dtype=bool), _SILENT_DB, level_db[..., None, :]).max(axis=-1)
