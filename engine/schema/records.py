"""What the library holds of a call, and the questions it answers. Frozen values, which views may draw."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum
from pathlib import Path

from engine.schema.voices import CallResult, Label, Reading, Role, Voice

MOST_NOTE_CHARACTERS = 10_000


class ReviewState(StrEnum):
    UNREVIEWED = "unreviewed"
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"


@dataclass(frozen=True)
class Review:
    """What people said of a call. It sits beside the model's reading."""

    operator_label: Label | None = None
    """Given during the call."""
    supervisor_label: Label | None = None
    roles_swapped: bool = False
    note: str = ""

    @property
    def label(self) -> Label | None:
        return self.supervisor_label or self.operator_label

    def state(self, model_label: Label) -> ReviewState:
        if self.roles_swapped or self.label not in (None, model_label):
            return ReviewState.CORRECTED
        return ReviewState.CONFIRMED if self.label else ReviewState.UNREVIEWED

    def needs_a_look(self, model_label: Label) -> bool:
        """Uncertain and corrected calls do, until a supervisor has given an answer."""
        doubted = model_label is Label.UNCERTAIN or self.state(model_label) is ReviewState.CORRECTED
        return doubted and self.supervisor_label is None


@dataclass(frozen=True)
class Original:
    """The file that a call was imported from."""

    path: Path
    sha256: str
    size: int
    modified_ns: int
    rate_hz: int | None = None
    """As the user gave it, for a format that does not store it."""


@dataclass(frozen=True)
class Call:
    uid: str
    """The same in every library: the file's hash, or a random one for a live call."""
    name: str
    """The file's, or the line's."""
    recorded_at: datetime
    dated_by: str
    seconds: float
    label: Label
    confidence: float | None
    voice_count: int
    model_version: str
    original: Original | None = None
    warning: str | None = None
    review: Review = Review()
    id: int = 0
    """Its number in this library, never used again."""
    audio_kept: bool = False

    @property
    def state(self) -> ReviewState:
        return self.review.state(self.label)


class SortKey(StrEnum):
    RECORDED = "recorded_at"
    NAME = "name"
    LENGTH = "seconds"
    READING = "label"
    CONFIDENCE = "confidence"
    STATE = "state"


@dataclass(frozen=True)
class Query:
    text: str = ""
    """Every word must be in the name, the folder or the note."""
    first_day: date | None = None
    last_day: date | None = None
    """Both in local time, and both included."""
    label: Label | None = None
    least_confidence: float | None = None
    below_confidence: float | None = None
    state: ReviewState | None = None
    needs_a_look: bool = False
    sort: SortKey = SortKey.RECORDED
    descending: bool = True


@dataclass(frozen=True)
class Statistics:
    by_day: dict[date, dict[Label, int]]
    states: dict[ReviewState, int]
    answers: dict[tuple[Label, Label], int]
    """By the model's label, then people's."""


@dataclass(frozen=True)
class AuditEntry:
    at: datetime
    user: str
    action: str
    call_id: int | None
    detail: str


def reviewed_voices(voices: tuple[Voice, ...], review: Review) -> tuple[Voice, ...]:
    """With the roles that a supervisor says are right. Each keeps the model's reading."""
    if not review.roles_swapped:
        return voices
    operators = [voice for voice in voices if voice.role is not Role.OPERATOR]
    if len({voice.channel for voice in voices}) == 1:
        operators = operators[:1]
    return tuple(
        replace(voice, role=Role.OPERATOR if voice in operators else Role.CALLER, role_assumed=False)
        for voice in voices
    )


def reviewed_result(result: CallResult, review: Review) -> CallResult:
    if not review.roles_swapped:
        return result
    voices = reviewed_voices(result.voices, review)
    callers = [voice for voice in voices if voice.role is Role.CALLER]
    if not callers:
        return replace(result, reading=Reading(Label.NO_SPEECH), voice=None, voices=voices)
    caller = max(callers, key=lambda voice: voice.reading.speech_seconds)
    return replace(result, reading=caller.reading, voice=caller.id, voices=voices)
