"""Voices that are on the line but no party to the call: a television, someone else in the room, a stray echo."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from engine.analysis.pieces import Piece
from engine.analysis.speakers import Speaker, SpeakerTurn, first_frames
from engine.units import to_frames

# (the share of its speech that is under the other side's, the dB by which it is fainter)
_TALKING_THROUGH = ((0.6, 0.0), (0.3, 7.0))
_FAINT_DB = 9.0
_LEAST_LOUD_SECONDS = 0.6
_HANDED_OVER_SECONDS = 5.0
_OPENING_FRAMES, _PROBATION_FRAMES = to_frames(0.7), to_frames(3.5)
_AS_LOUD_DB = 5.0
_REMEMBERED_PIECES, _LEAST_PIECES, _LEAST_DROWNED_SHARE = 100, 3, 0.15
_CEILING_SHARE = 0.5  # of the way from the background's level to the speaker's


class BackgroundLevel:
    """How loud the talk behind one channel's speaker is. It shows while the other side speaks and they do not.

    Level tells such talk from the speaker's far better than a voiceprint does, for both come down the same line.
    """

    def __init__(self) -> None:
        self._recent: deque[tuple[float, bool]] = deque(maxlen=_REMEMBERED_PIECES)

    def ceiling_db(self, pieces: Sequence[Piece]) -> float:
        """Takes the channel's next stretch. Speech under the level returned is background."""
        self._recent.extend((piece.level_db, piece.drowned_seconds > piece.evidence.seconds / 2) for piece in pieces)
        behind = [level_db for level_db, drowned in self._recent if drowned]
        clear = sorted(level_db for level_db, drowned in self._recent if not drowned)
        if len(behind) < max(_LEAST_PIECES, _LEAST_DROWNED_SHARE * len(self._recent)) or len(clear) < _LEAST_PIECES:
            return -math.inf
        behind_db, loud_db = statistics.median(behind), clear[-max(2, len(clear) // 4)]
        return behind_db + _CEILING_SHARE * (loud_db - behind_db) if loud_db - behind_db >= _FAINT_DB else -math.inf


def talks_through(speaker: Speaker, speakers: Sequence[Speaker]) -> bool:
    """A party to the call stops when the other side speaks."""
    others = [other for other in speakers if other.channel != speaker.channel]
    if not others:
        return False
    other = max(others, key=lambda each: each.seconds)
    share = speaker.drowned_seconds / min(speaker.seconds, sum(each.seconds + each.unread_seconds for each in others))
    return any(share >= least and other.level_db - speaker.level_db >= gap_db for least, gap_db in _TALKING_THROUGH)


def on_probation(
    speaker: Speaker, start_frame: int, speakers: Sequence[Speaker], caller_channel: int | None, frame: int
) -> bool:
    """Speech that is under way as a call opens may be a television's, until it has been heard beside the operator's."""
    if speaker.channel != caller_channel or start_frame > _OPENING_FRAMES or frame > _PROBATION_FRAMES:
        return False
    operators_db = [other.level_db for other in speakers if other.channel != caller_channel]
    return not operators_db or speaker.level_db < max(operators_db) - _AS_LOUD_DB


def is_behind(speaker: Speaker, callers: Sequence[Speaker], turns: Sequence[SpeakerTurn]) -> bool:
    """Whether it is far under another caller on its channel, and was not simply handed the phone or handing it on."""
    starts = first_frames(turns)
    return any(
        loud.channel == speaker.channel
        and loud.seconds >= _LEAST_LOUD_SECONDS
        and loud.level_db - speaker.level_db >= _FAINT_DB
        and speaker.last_frame > starts[loud]
        and (starts[speaker] < loud.last_frame or speaker.seconds < _HANDED_OVER_SECONDS)
        for loud in callers
    )
