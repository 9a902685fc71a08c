"""What is worth knowing of a live caller beside the reading: the profile, and what is easy to miss."""

from collections.abc import Collection, Iterator, Sequence

from engine.schema.voices import Label, Role, ShownReading, Voice
from engine.schema.wording import is_foreign, profile_words
from engine.service.state import LiveCall
from engine.units import to_frames
from widgets.tags import Emphasis, Tag

NEWCOMER_SECONDS = 15
"""For how long someone is new, from their first word."""
NEVER_HEARD_SECONDS, GONE_QUIET_SECONDS = 8, 30
_LEAST_NEWCOMER_SPEECH_SECONDS = 1.5
_SHORT = {"arousal": "Distressed", "age_group": "Older", "language": ""}


def caller_tags(
    call: LiveCall, shown: ShownReading, voices: tuple[Voice, ...], own_languages: Collection[str]
) -> tuple[Tag, ...]:
    """The most pressing first. It takes what `LiveCall.standing` gives."""
    profile = call.profile(shown, voices)
    labels, tags = profile_words(profile), []
    if is_foreign(profile, own_languages):
        tags.append(Tag(labels.pop("language"), Emphasis.PROMINENT))
        tags.append(Tag("May need an interpreter", Emphasis.NOTICE, "Interpreter?"))
    tags += _notices(call, shown, voices)
    tags += (Tag(labels[kind], short=short) for kind, short in _SHORT.items() if kind in labels)
    return tuple(tags)


def _notices(call: LiveCall, shown: ShownReading, voices: Sequence[Voice]) -> Iterator[Tag]:
    def label_of(voice: Voice) -> Label:
        return (voice.id == shown.voice and call.answers.label) or voice.reading.label

    callers = [voice for voice in voices if voice.role is Role.CALLER]
    # While the screen waits, the voices heard so far may be those of the call before.
    if Label.CHILD in map(label_of, callers) and shown.reading.label is not Label.WAITING:
        yield Tag("A child may be on the line", Emphasis.NOTICE, "Child on the line")
    if call.ended:
        return
    # Turns would say the same, but finding them takes longer as the call grows.
    timeline = call.timeline
    if len(callers) > 1:
        first_words = {voice.id: int((timeline.voice_ids[voice.channel] == voice.id).argmax()) for voice in callers}
        if any(
            timeline.frame_count - first_words[voice.id] < to_frames(NEWCOMER_SECONDS)
            and voice.reading.speech_seconds >= _LEAST_NEWCOMER_SPEECH_SECONDS
            for voice in sorted(callers, key=lambda voice: first_words[voice.id])[1:]
        ):
            yield Tag("Someone new on the line", Emphasis.NOTICE, "Someone new")
    others = [voice for voice in voices if voice.role is not Role.OPERATOR]
    recent = timeline.voice_ids[:, -to_frames(GONE_QUIET_SECONDS) :]
    if others and call.seconds >= GONE_QUIET_SECONDS and not any(voice.id in recent[voice.channel] for voice in others):
        yield Tag("Open line: the caller has gone quiet", Emphasis.NOTICE, "Caller gone quiet")
    elif not others and call.seconds >= NEVER_HEARD_SECONDS:
        yield Tag("Open line: no speech from a caller", Emphasis.NOTICE, "Open line, no speech")
