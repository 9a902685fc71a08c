"""Notices that another call may have begun, on a source that does not mark where calls end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engine.analysis.speakers import Speaker, SpeakerTurn, first_frames
from engine.schema.voices import Role
from engine.units import to_frames

_LONG_PAUSE_FRAMES = to_frames(2.5)
_LEAD_FRAMES = to_frames(0.4)
_MOST_BACK_FRAMES = to_frames(20)
_UNANSWERED_PROMPTS = 3
_NEW_CALLER_SECONDS = 1.0
_PAUSES_KEPT = 16


@dataclass(frozen=True)
class Verdict:
    """What the latest speech says of where the call stands."""

    doubted: tuple[Speaker, ...] = ()
    """Callers who may have hung up. Their readings leave the screen until they are heard again."""
    next_call_frame: int | None = None


class NextCallWatch:
    """A long pause and then the operator may be a greeting, or the same call going on. What follows tells which."""

    def __init__(self) -> None:
        self._last_frame = 0
        self._resumed: list[int] = []

    def hear(self, start_frame: int, end_frame: int) -> None:
        """Takes each stretch of speech, from any channel."""
        if self._last_frame and start_frame - self._last_frame >= _LONG_PAUSE_FRAMES:
            self._resumed = [*self._resumed[-_PAUSES_KEPT:], start_frame]
        self._last_frame = max(self._last_frame, end_frame)

    def verdict(self, roles: Mapping[Speaker, Role], turns: Sequence[SpeakerTurn]) -> Verdict:
        operator_audible = Role.OPERATOR in roles.values()
        starts = first_frames(turns)
        callers = [speaker for speaker, role in roles.items() if role is not Role.OPERATOR]

        def before(frame: int) -> list[Speaker]:
            return [caller for caller in callers if starts[caller] < frame]

        # The pauses since which none of the callers who had spoken has spoken again.
        pauses = [at for at in self._resumed if max((each.last_frame for each in before(at)), default=at) < at]
        if not pauses:
            return Verdict()
        earlier = before(pauses[0])
        prompted = any(role is Role.OPERATOR and each.last_frame > pauses[0] for each, role in roles.items())
        if operator_audible and not prompted:
            return Verdict()
        recent = [at for at in pauses if at >= self._last_frame - _MOST_BACK_FRAMES]
        newcomers = [starts[each] for each in callers if each not in earlier and each.seconds >= _NEW_CALLER_SECONDS]
        began = None
        if newcomers:
            began = max((at for at in recent if at <= min(newcomers)), default=None)
        elif operator_audible and len(recent) >= _UNANSWERED_PROMPTS:
            began = recent[0]
        return Verdict(tuple(earlier) if operator_audible else (), began and began - _LEAD_FRAMES)
