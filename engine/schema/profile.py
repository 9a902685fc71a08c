"""What is said of a caller beside the reading: age group, distress and language."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from engine.schema.voices import AgeGroup, Arousal, Reading, ShownReading, Turn, Voice
from engine.schema.words import LanguageSample, languages_of


@dataclass(frozen=True)
class Profile:
    """One voice's labels. Each is missing unless it is sure."""

    age_group: AgeGroup | None = None
    arousal: Arousal | None = None
    languages: tuple[str, ...] = ()
    """One ISO 639 code, or two close candidates."""

    @classmethod
    def of(
        cls, reading: Reading, voice: int | None, languages: Sequence[LanguageSample], turns: Sequence[Turn]
    ) -> "Profile":
        """As the model has it. `Answers.applied_to` adds what a person says."""
        return cls(reading.age_group, reading.arousal, languages_of(voice, languages, turns))

    @property
    def language(self) -> str | None:
        return self.languages[0] if len(self.languages) == 1 else None


def without_arousal(reading: Reading) -> Reading:
    """The law forbids inferring a worker's emotions, so this is all that may be known of an operator."""
    if reading.arousal is None and reading.arousal_level is None:
        return reading
    return replace(reading, arousal=None, arousal_level=None)


def voices_with_arousal_of(voices: Sequence[Voice], callers: Collection[int]) -> tuple[Voice, ...]:
    return tuple(v if v.id in callers else replace(v, reading=without_arousal(v.reading)) for v in voices)


def history_with_arousal_of(readings: Sequence[ShownReading], callers: Collection[int]) -> tuple[ShownReading, ...]:
    return tuple(r if r.voice in callers else replace(r, reading=without_arousal(r.reading)) for r in readings)
