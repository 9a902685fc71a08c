"""What people say of who the caller is, and the one rule that applies it, live and in review.

A voice's id means nothing after the voices are clustered or analysed again, so a statement points at the audio.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.schema.profile import voices_with_arousal_of
from engine.schema.timeline import Timeline
from engine.schema.voices import CallResult, Label, Reading, Reason, Role, ShownReading, Turn, Voice
from engine.units import FRAME_SAMPLES, to_frames

_RECENT_FRAMES = to_frames(60)


@dataclass(frozen=True)
class RoleStatement:
    """A person's word that whoever speaks in this stretch has this role. Samples are at 8 kHz."""

    role: Role
    channel: int
    start_sample: int
    end_sample: int


RoleStatements = tuple[RoleStatement, ...]
"""All that one person says of a call's roles. What they say later replaces it whole."""


def swap_statements(voices: Sequence[Voice], turns: Sequence[Turn]) -> RoleStatements:
    """Says that caller and operator are the other way round. `voices` have the roles that the person sees."""
    operators = [voice for voice in voices if voice.role is not Role.OPERATOR]
    if len({voice.channel for voice in voices}) == 1:
        operators = operators[:1]
    elif len(operators) == len(voices):
        operators = [voice for voice in voices if voice.channel == voices[0].channel]
    return role_statements({voice.id: Role.OPERATOR if voice in operators else Role.CALLER for voice in voices}, turns)


def caller_statements(voice_id: int, turns: Sequence[Turn]) -> RoleStatements:
    """Says that this voice is the caller's."""
    return role_statements({voice_id: Role.CALLER}, turns)


def role_statements(roles: dict[int, Role], turns: Sequence[Turn]) -> RoleStatements:
    """Says each of these voices' roles, of its longest turn."""
    longest = {turn.voice: turn for turn in sorted(turns, key=lambda turn: turn.end_sample - turn.start_sample)}
    return tuple(
        RoleStatement(role, turn.channel, turn.start_sample, turn.end_sample)
        for voice_id, role in roles.items()
        if (turn := longest.get(voice_id))
    )


def result_with_roles(result: CallResult, statements: RoleStatements) -> CallResult:
    """A finished call with the roles that were stated. Whoever becomes the operator loses their arousal."""

    def samples_by_voice(said: RoleStatement) -> Counter[int]:
        heard: Counter[int] = Counter()
        for turn in result.turns:
            if turn.channel == said.channel:
                overlap = min(turn.end_sample, said.end_sample) - max(turn.start_sample, said.start_sample)
                heard[turn.voice] += max(overlap, 0)
        return heard

    voices = _with_roles(result.voices, statements, samples_by_voice)
    if _roles(voices) == _roles(result.voices):
        return replace(result, voices=voices)
    if callers := [voice for voice in voices if voice.role is Role.CALLER]:
        caller = max(callers, key=lambda voice: voice.reading.speech_seconds)
        return replace(result, reading=caller.reading, voice=caller.id, voices=voices)
    return replace(result, reading=_without_caller(voices, Label.NO_SPEECH), voice=None, voices=voices)


def shown_with_roles(timeline: Timeline, statements: RoleStatements) -> tuple[ShownReading, tuple[Voice, ...]]:
    """The large reading and the voices of a call in progress, with the roles that were stated."""

    def frames_by_voice(said: RoleStatement) -> Counter[int]:
        frames = slice(said.start_sample // FRAME_SAMPLES, said.end_sample // FRAME_SAMPLES)
        ids, counts = np.unique(timeline.voice_ids[said.channel : said.channel + 1, frames], return_counts=True)
        return Counter(dict(zip(ids.tolist(), counts.tolist(), strict=True)))

    shown, voices = timeline.shown, _with_roles(timeline.voices, statements, frames_by_voice)
    if _roles(voices) == _roles(timeline.voices):
        return shown, voices

    def last_heard(voice: Voice) -> tuple[int, float]:
        frames = np.flatnonzero(timeline.voice_ids[voice.channel, -_RECENT_FRAMES:] == voice.id)
        return int(frames.max(initial=-1)), voice.reading.speech_seconds

    if callers := [voice for voice in voices if voice.role is Role.CALLER]:
        caller = max(callers, key=last_heard)
        return ShownReading(shown.sample, caller.reading, caller.id), voices
    return ShownReading(shown.sample, _without_caller(voices, Label.WAITING)), voices


def _roles(voices: Sequence[Voice]) -> list[Role]:
    return [voice.role for voice in voices]


def _without_caller(voices: Sequence[Voice], label: Label) -> Reading:
    return Reading(Label.UNCERTAIN, reason=Reason.ROLES_UNCLEAR) if Role.UNKNOWN in _roles(voices) else Reading(label)


def _with_roles(
    voices: tuple[Voice, ...], statements: RoleStatements, speech_by_voice: Callable[[RoleStatement], Counter[int]]
) -> tuple[Voice, ...]:
    stated: dict[int, Role] = {}
    for statement in statements:
        heard = speech_by_voice(statement)
        speaker = max(voices, key=lambda voice: heard[voice.id], default=None)
        if speaker and heard[speaker.id]:
            # A voice said to be both caller and operator is two people whom the analysis has taken for one.
            agreed = stated.get(speaker.id, statement.role) is statement.role
            stated[speaker.id] = statement.role if agreed else Role.UNKNOWN
    named = [voice for voice in voices if voice.id in stated]
    if any(voice.role is not stated[voice.id] for voice in named):
        stated |= _implied(voices, stated)
    barred = {voice_id for voice_id, role in stated.items() if role is not Role.CALLER}
    voices = tuple(
        replace(voice, role=stated[voice.id], role_assumed=False) if voice.id in stated else voice for voice in voices
    )
    return voices_with_arousal_of(voices, {voice.id for voice in voices} - barred)


def _implied(voices: Sequence[Voice], stated: dict[int, Role]) -> dict[int, Role]:
    """The other voices' roles, once a person has shown the model's to be wrong."""
    others = [voice for voice in voices if voice.id not in stated]
    if Role.UNKNOWN in stated.values():
        return {voice.id: Role.UNKNOWN for voice in others}
    operator_named = Role.OPERATOR in stated.values()
    if len({voice.channel for voice in voices}) > 1:  # each side has a channel of its own
        sides = {voice.channel: stated[voice.id] for voice in voices if voice.id in stated}
        far_side = Role.CALLER if operator_named else Role.OPERATOR
        return {voice.id: sides.get(voice.channel, far_side) for voice in others}
    if not operator_named and Role.OPERATOR in _roles(others):
        return {voice.id: Role.OPERATOR if voice.role is Role.OPERATOR else Role.CALLER for voice in others}
    # One channel has one operator: the voice that was named, or else the first of the rest.
    return {voice.id: Role.CALLER if operator_named or place else Role.OPERATOR for place, voice in enumerate(others)}
