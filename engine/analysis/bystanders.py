"""Voices that are on the line but no party to the call: a television, someone else in the room, a stray echo."""

from collections.abc import Sequence

from engine.analysis.diarizer import Speaker, SpeakerTurn
from engine.units import to_frames

# (the share of its speech that is under the other side's, the dB by which it is fainter)
_TALKING_THROUGH = ((0.6, 0.0), (0.3, 7.0))
_FAINT_DB = 9.0
_LEAST_LOUD_SECONDS = 0.6
_HANDED_OVER_SECONDS = 5.0
_OPENING_FRAMES, _PROBATION_FRAMES = to_frames(0.7), to_frames(3.5)
_AS_LOUD_DB = 5.0


def talks_through(speaker: Speaker, speakers: Sequence[Speaker]) -> bool:
    """A party to the call stops when the other side speaks."""
    others = [other for other in speakers if other.channel != speaker.channel]
    if not others:
        return False
    other = max(others, key=lambda each: each.seconds)
    share = speaker.drowned_seconds / min(speaker.seconds, sum(each.seconds for each in others))
    return any(share >= least and other.level_db - speaker.level_db >= gap_db for least, gap_db in _TALKING_THROUGH)


def on_probation(
    speaker: Speaker, start_frame: int, speakers: Sequence[Speaker], caller_channel: int, frame: int
) -> bool:
    """Speech that is under way as a call opens may be a television's, until it has been heard beside the operator's."""
    if speaker.channel != caller_channel or start_frame > _OPENING_FRAMES or frame > _PROBATION_FRAMES:
        return False
    operators_db = [other.level_db for other in speakers if other.channel != caller_channel]
    return not operators_db or speaker.level_db < max(operators_db) - _AS_LOUD_DB


def is_behind(speaker: Speaker, callers: Sequence[Speaker], turns: Sequence[SpeakerTurn]) -> bool:
    """Whether it is far under another caller on its channel, and was not simply handed the phone or handing it on."""
    starts = {turn.speaker: turn.start_frame for turn in reversed(turns)}
    return any(
        loud.channel == speaker.channel
        and loud.seconds >= _LEAST_LOUD_SECONDS
        and loud.level_db - speaker.level_db >= _FAINT_DB
        and speaker.last_frame > starts[loud]
        and (starts[speaker] < loud.last_frame or speaker.seconds < _HANDED_OVER_SECONDS)
        for loud in callers
    )
