"""Cuts a channel's speech into short pieces, the unit that is given to a voice."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.evidence import Evidence, summands
from engine.signal.chain import Frames
from engine.units import Flags, Floats, to_frames
from models.ivector import BackgroundModel

_PIECE_FRAMES = to_frames(0.3)
_PAUSE_FRAMES = to_frames(0.16)
_LEAST_FRAMES = to_frames(0.08)


@dataclass(frozen=True, eq=False)
class Piece:
    start_frame: int
    end_frame: int
    known_frame: int
    """When it was known to be over."""
    pause_frames: int
    """The silence before it."""
    evidence: Evidence


class PieceCutter:
    """A piece ends when it is full or at a pause, so never where the blocks of audio happen to end."""

    def __init__(self, background: BackgroundModel) -> None:
        self._background = background
        self._rows: list[Floats] = []
        self._cepstra: list[Floats] = []
        self._count = self._start = self._end = self._previous_end = 0

    def process(self, frames: Frames, speech: Flags, start_frame: int) -> list[Piece]:
        pieces: list[Piece] = []
        if speech.any():
            rows = summands(frames)
            bounded = np.concatenate([[False], speech, [False]])
            edges = np.flatnonzero(bounded[1:] != bounded[:-1]).tolist()
            for first, stop in zip(edges[::2], edges[1::2], strict=True):
                pieces += self._close_if_paused(start_frame + first)
                while first < stop:
                    taken = slice(first, min(stop, first + _PIECE_FRAMES - self._count))
                    if not self._count:
                        self._start = start_frame + first
                    self._rows.append(rows[taken])
                    self._cepstra.append(frames.cepstra[taken])
                    self._count += taken.stop - first
                    first, self._end = taken.stop, start_frame + taken.stop
                    if self._count == _PIECE_FRAMES:
                        pieces += self.close(self._end)
        return pieces + self._close_if_paused(start_frame + len(speech))

    def _close_if_paused(self, now_frame: int) -> list[Piece]:
        return self.close(self._end + _PAUSE_FRAMES) if self._count and now_frame >= self._end + _PAUSE_FRAMES else []

    def close(self, known_frame: int) -> list[Piece]:
        pieces = []
        follows_on = self._count and self._previous_end and self._start - self._previous_end < _PAUSE_FRAMES
        if self._count >= _LEAST_FRAMES or follows_on:
            evidence = Evidence.of(np.concatenate(self._rows), np.concatenate(self._cepstra), self._background)
            pieces.append(Piece(self._start, self._end, known_frame, self._start - self._previous_end, evidence))
            self._previous_end = self._end
        self._rows, self._cepstra, self._count = [], [], 0
        return pieces
