"""Finds one channel's speech coming back on another, later and fainter."""

import numpy as np

from engine.signal.chain import Frames
from engine.signal.lookback import windows
from engine.units import Flags, Floats, to_frames
from models.probability import unit

_MOST_DELAY_FRAMES = to_frames(0.7)
_TAIL_FRAMES = to_frames(0.5)
REACH_FRAMES = _MOST_DELAY_FRAMES + _TAIL_FRAMES
"""How far before a stretch its echo's source can lie."""

_LEAST_LIKENESS = 0.22  # two people's spectra, at the best of all delays, stay under this
_ALIKE_FRAME = 0.35
_DOUBT_FRAMES = 8
_TAIL_DB = 0.8 * np.arange(_TAIL_FRAMES, dtype=np.float32)[::-1, None]
_MARGIN_DB = 7.0
_SILENT_DB = -200


def _patterns(frames: Frames) -> Floats:
    """Spectra with the line's own colouring taken out."""
    shape = frames.shape - frames.shape.mean(axis=0)
    return unit(shape - shape.mean(axis=1, keepdims=True)).astype(np.float32)


class EchoPath:
    """Learns the delay and the loss from one channel to another. Both stay the same throughout a call."""

    def __init__(self) -> None:
        # By delay: the frames compared, their summed likeness, the alike ones, and those ones' summed gain.
        self._totals = np.zeros((4, _MOST_DELAY_FRAMES))

    def echo_in(self, heard: Frames, speech: Flags, source: Frames, learn: bool) -> Flags:
        """The frames of a stretch that are no louder than the echo of `source`.

        `source` ends with `heard`, and begins up to `REACH_FRAMES` earlier.
        """
        nothing = np.zeros(len(heard), bool)
        if not source.speech.any():
            return nothing
        times = np.arange(len(heard))
        earlier = times + (len(source) - len(heard)) - np.arange(_MOST_DELAY_FRAMES)[:, None]
        within_call, earlier = earlier >= 0, np.maximum(earlier, 0)
        compared = within_call & source.speech[earlier] & speech
        likeness = (_patterns(heard) @ _patterns(source).T)[times, earlier] * compared
        alike = likeness > _ALIKE_FRAME
        gain_db = (heard.level_db - source.level_db[earlier]) * alike
        totals = self._totals + np.sum([compared, likeness, alike, gain_db], axis=2)
        if learn:
            self._totals = totals

        mean_likeness = totals[1] / (totals[0] + _DOUBT_FRAMES)
        delay = int(mean_likeness.argmax())
        path_db = totals[3, delay] / max(totals[2, delay], 1)
        # With next to no delay each channel looks like the other's echo, and the louder is the source.
        if mean_likeness[delay] < _LEAST_LIKENESS or (delay <= 1 and path_db >= 0):
            return nothing
        source_db = np.pad(source.level_db, (_TAIL_FRAMES - 2, 1), constant_values=_SILENT_DB)
        ringing_db = (windows(source_db, _TAIL_FRAMES) - _TAIL_DB).max(axis=0)
        return heard.level_db < ringing_db[earlier[delay]] + path_db + _MARGIN_DB
