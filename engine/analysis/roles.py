"""Which voice is the caller's."""

from collections.abc import Sequence

from engine.analysis.voices import TrackedVoice
from engine.schema.voices import CallSetup, Role, Sides, Voice

_DISTINCT_SECONDS = 2.0


def may_be_the_operator(voice: Voice, voices: Sequence[Voice]) -> bool:
    """The end of a greeting can pass for a new voice. One that reads like the operator must speak for longer."""
    return (
        voice.role_assumed
        and voice.reading.speech_seconds < _DISTINCT_SECONDS
        and any(
            other.role is Role.OPERATOR and (other.channel, other.reading.label) == (voice.channel, voice.reading.label)
            for other in voices
        )
    )


def assign_roles(voices: Sequence[TrackedVoice], setup: CallSetup, swapped: bool) -> tuple[list[Role], bool]:
    """The role of each voice, given in order of appearance, and whether the roles are only assumed."""
    assumed = False
    if setup.caller_channel is not None:
        operators = [(voice.channel != setup.caller_channel) != swapped for voice in voices]
    elif setup.sides is Sides.CALLER_ONLY:
        operators = [False] * len(voices)
    elif setup.sides is Sides.UNKNOWN and len(voices) == 1 and not voices[0].own:
        return [Role.UNKNOWN], False
    else:
        # The operator answers the call. Where each side has a channel, that settles the whole channel.
        assumed = not swapped
        if len({voice.channel for voice in voices}) > 1:
            operators = [(voice.channel == voices[0].channel) != swapped for voice in voices]
        else:
            operators = [index == int(swapped) for index in range(len(voices))]
    paired = zip(voices, operators, strict=True)
    return [Role.OPERATOR if operator or voice.own else Role.CALLER for voice, operator in paired], assumed
