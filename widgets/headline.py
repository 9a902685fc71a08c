"""What the large reading says."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from engine.schema import wording
from engine.schema.record import CallRecord
from engine.schema.voices import ANSWERS, Label, Reading, Reason, Role, Voice
from widgets.painting import paint_text
from widgets.symbols import paint_symbol
from widgets.tags import Tag
from widgets.theme import theme


@dataclass(frozen=True)
class Headline:
    """A reading, or what stands in its place, as the Live page, the strip, the wall and Review show it."""

    symbol: Label | None
    """None is a fault."""
    words: str
    detail: str = ""
    title: str = ""
    """Whose voice it is."""
    confidence: str = ""
    speech: str = ""
    candidates: tuple[Label, ...] = ()
    """Where it is not known which voice is the caller's, the reading of each."""
    tags: tuple[Tag, ...] = ()

    @classmethod
    def of(
        cls,
        reading: Reading,
        voice_id: int | None = None,
        voices: Sequence[Voice] = (),
        correction: Label | None = None,
    ) -> "Headline":
        unclear = reading.reason is Reason.ROLES_UNCLEAR
        possible = [voice for voice in voices if voice.role is not Role.OPERATOR] if unclear else []
        if correction:
            heard = f"The voice’s reading: {wording.reading_words(reading).lower()}" if reading.probabilities else ""
            return cls(correction, wording.NOUNS[correction], heard, "Corrected by the operator")
        detail = wording.reading_detail(reading)
        if len(candidates := tuple(dict.fromkeys(voice.reading.label for voice in possible))) > 1:
            each = "  ·  ".join(wording.reading_with_confidence(voice.reading) for voice in possible)
            return cls(reading.label, wording.either_words(possible), detail, each, candidates=candidates)
        title = next((wording.whose_words(voice, voices) for voice in voices if voice.id == voice_id), "")
        figures = wording.confidence_words(reading), wording.speech_words(reading)
        return cls(reading.label, wording.LABELS[reading.label], detail, title, *figures)

    @classmethod
    def of_stored_call(cls, call: CallRecord) -> "Headline":
        result = call.reviewed
        if call.analysis.failed:
            return cls(None, wording.ANALYSIS_FAILED, "This call has no reading")
        if call.roles_unclear and len(result.voices) == 1:
            return cls(Label.UNCERTAIN, wording.unclear_words(result.voices), "It may be the operator’s")
        return cls.of(result.reading, result.voice, result.voices)

    @property
    def colour(self) -> QColor:
        return theme().label_colour(self.symbol) if self.symbol else QColor(theme().danger)

    @property
    def stands_out(self) -> bool:
        """An answer or a fault gets a coloured edge."""
        return self.symbol in ANSWERS or self.symbol is None

    @property
    def spoken(self) -> str:
        """For screen readers."""
        return ". ".join(filter(None, (self.title, self.words, self.detail, *(tag.text for tag in self.tags))))

    @property
    def summary(self) -> str:
        """All but the words, for where there is little room."""
        if self.candidates:
            return "Roles unclear"
        return " · ".join(
            filter(None, (self.title, self.detail if self.symbol is Label.UNCERTAIN else self.confidence))
        )

    def paint_line(self, painter: QPainter, box: QRectF, pixels: int, words: str = "") -> float:
        """The symbol and the words. Returns where they end."""
        side, words = pixels * 0.8, words or self.words
        self.paint_symbol(painter, QRectF(box.left(), box.center().y() - side / 2, side, side))
        beside = box.adjusted(side + 6, 0, 0, 0)
        return beside.left() + paint_text(painter, beside, words, self.colour, pixels, True)

    def paint_symbol(self, painter: QPainter, box: QRectF) -> None:
        """Several candidates share the box, along its diagonal."""
        if not self.candidates:
            paint_symbol(painter, box, self.symbol, self.colour)
        for place, label in enumerate(self.candidates):
            side = box.height() / len(self.candidates)
            corner = QRectF(box.left() + place * side, box.top() + place * side, side, side)
            paint_symbol(painter, corner, label, theme().label_colour(label))
