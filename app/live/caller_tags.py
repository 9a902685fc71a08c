"""What is worth knowing of a live caller beside the reading: the profile, and what is easy to miss."""

from collections.abc import Collection, Iterator, Sequence

from engine.schema.voices import Label, Role, ShownReading, Voice
from engine.schema.wording import is_foreign, profile_words
from engine.service.state import LiveCall
from engine.units import RATE_HZ
from widgets.tags import Tag, Tone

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
        tags.append(Tag(labels.pop("language"), Tone.PROMINENT))
        tags.append(Tag("May need an interpreter", Tone.NOTICE, "Interpreter?"))
    tags += _notices(call, shown, voices)
    tags += (Tag(labels[kind], short=short) for kind, short in _SHORT.items() if kind in labels)
    return tuple(tags)


def _notices(call: LiveCall, shown: ShownReading, voices: Sequence[Voice]) -> Iterator[Tag]:
    def seconds_since(sample: int) -> float:
        return (call.sample_count - sample) / RATE_HZ

    def label_of(voice: Voice) -> Label:
        return (voice.id == shown.voice and call.answers.label) or voice.reading.label

    callers = [voice for voice in voices if voice.role is Role.CALLER]
    # While the screen waits, the voices heard so far may be those of the call before.
    if Label.CHILD in map(label_of, callers) and shown.reading.label is not Label.WAITING:
        yield Tag("A child may be on the line", Tone.NOTICE, "Child on the line")
    if call.ended:
        return
    first_words = {turn.voice: turn.start_sample for turn in reversed(call.turns)}
    if any(
        seconds_since(first_words.get(voice.id, 0)) < NEWCOMER_SECONDS
        and voice.reading.speech_seconds >= _LEAST_NEWCOMER_SPEECH_SECONDS
        for voice in sorted(callers, key=lambda voice: first_words.get(voice.id, 0))[1:]
    ):
        yield Tag("Someone new on the line", Tone.NOTICE, "Someone new")
    others = {voice.id for voice in voices if voice.role is not Role.OPERATOR}
    last_word = max((turn.end_sample for turn in call.turns if turn.voice in others), default=0)
    if others and seconds_since(last_word) >= GONE_QUIET_SECONDS:
        yield Tag("Open line: the caller has gone quiet", Tone.NOTICE, "Caller gone quiet")
    elif not others and call.seconds >= NEVER_HEARD_SECONDS:
        yield Tag("Open line: no speech from a caller", Tone.NOTICE, "Open line, no speech")
