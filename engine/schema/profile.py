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


def voices_with_arousal_of(voices: Sequence[Voice], callers: Collection[int]) -> tuple[Voice, ...]:
    return tuple(v if v.id in callers else replace(v, reading=v.reading.without_arousal()) for v in voices)


def history_with_arousal_of(readings: Sequence[ShownReading], callers: Collection[int]) -> tuple[ShownReading, ...]:
    return tuple(r if r.voice in callers else replace(r, reading=r.reading.without_arousal()) for r in readings)
