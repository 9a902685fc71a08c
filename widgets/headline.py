"""What the large reading says, as words."""

from dataclasses import dataclass

from PySide6.QtGui import QColor

from engine.schema.voices import ANSWERS, Label, Reading, Voice
from widgets.theme import theme
from widgets.wording import LABELS, NO_AUDIO_HINT, NOUNS, REASONS, percent, reading_words, role_words

_DETAILS = {
    Label.LISTENING: "Not enough speech yet",
    Label.WAITING: "The first voice is taken to be the operator’s",
    Label.NO_SPEECH: "No caller was heard",
    Label.NO_AUDIO: NO_AUDIO_HINT,
}


@dataclass(frozen=True)
class Headline:
    symbol: Label | None
    """None is a fault."""
    words: str
    detail: str = ""
    title: str = ""
    """Whose voice it is."""
    confidence: str = ""
    speech: str = ""

    @classmethod
    def of(cls, reading: Reading, voice: Voice | None = None, correction: Label | None = None) -> "Headline":
        title = role_words(voice) if voice else ""
        if correction:
            heard = f"The voice’s reading: {reading_words(reading).lower()}" if reading.probabilities else ""
            return cls(correction, NOUNS[correction], heard, "Corrected by the operator")
        answered = reading.label in ANSWERS
        detail = REASONS[reading.reason] if reading.reason else _DETAILS.get(reading.label, "By the sound of the voice")
        confidence = percent(reading.confidence) if answered and reading.confidence else ""
        speech = f"{int(reading.speech_seconds * 10) / 10:.1f} s" if reading.speech_seconds else ""
        return cls(reading.label, LABELS[reading.label], detail, title, confidence, speech)

    @property
    def colour(self) -> QColor:
        return theme().label_colour(self.symbol) if self.symbol else QColor(theme().danger)

    @property
    def spoken(self) -> str:
        """For screen readers."""
        return ". ".join(filter(None, (self.title, self.words, self.detail)))
