"""The call record: one call as the screen, the library, bundles and exports all know it.

What the model found (`CallAnalysis`) is apart from what people said (`Review`), so a call can be analysed again and
keep its review. A new field with a default needs no migration. Any other change raises `RECORD_VERSION`.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from engine.schema.languages import UNKNOWN_LANGUAGE
from engine.schema.profile import Profile, voices_with_arousal_of
from engine.schema.roles import RoleStatements, caller_statements, result_with_roles
from engine.schema.timeline import Timeline
from engine.schema.voices import ANSWERS, AgeGroup, Arousal, CallResult, CallSetup, Label, Reading, Reason, Role
from engine.schema.words import LanguageSample

RECORD_VERSION = 2
MOST_NOTE_CHARACTERS, MOST_INCIDENT_CHARACTERS = 10_000, 100
FINAL_LABELS = (Label.FEMALE, Label.MALE, Label.CHILD, Label.UNCERTAIN, Label.NO_SPEECH)
"""The labels that a finished call can have."""

Text = Annotated[str, Meta(max_length=32_768)]
Natural = Annotated[int, Meta(ge=0)]
Time = Annotated[datetime, Meta(tz=True)]


class CallStatus(StrEnum):
    """How far a call got."""

    RUNNING = "running"
    FINISHED = "finished"
    INTERRUPTED = "interrupted"
    """Its program stopped in the middle of it. It holds what had been saved until then."""


class DateSource(StrEnum):
    """Where a call's date came from."""

    LIVE = "live"
    HEADER = "header"
    NAME = "name"
    HEADER_DAY = "header_day"
    NAME_DAY = "name_day"
    MODIFIED = "modified"


class ReviewState(StrEnum):
    """Whether people have agreed with the model."""

    UNREVIEWED = "unreviewed"
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"


@dataclass(frozen=True)
class Gap:
    """Audio that was lost, or skipped under overload. Silence stands in for it. Samples are at 8 kHz."""

    start_sample: Natural
    end_sample: Natural


@dataclass(frozen=True)
class Original:
    """A file that a call was imported from."""

    path: Path
    sha256: Text
    size: Natural
    modified_ns: int
    rate_hz: Natural | None = None
    channels: Natural | None = None
    """With the rate, as the user gave them for a format that does not store them."""
    body_sha256: Text | None = None
    """Of all but the header, which a recorder rewrites as the file grows."""


@dataclass(frozen=True)
class CallAnalysis:
    """What a model found in a call."""

    model_version: Text
    result: CallResult
    setup: CallSetup | None = None
    """What the model was told of the channels, where that is known."""
    failed: bool = False
    """It broke off, so the call has no reading."""
    languages: tuple[LanguageSample, ...] = ()

    @classmethod
    def of(
        cls, timeline: Timeline, model_version: str, setup: CallSetup | None = None, failed: bool = False
    ) -> "CallAnalysis":
        """Takes the timeline of a finished call, or of one that was cut short."""
        result = timeline.result()
        if failed:
            result = replace(result, reading=Reading(Label.UNCERTAIN), voice=None, voices=(), turns=())
        else:
            voices = tuple(replace(voice, reading=_final(voice.reading)) for voice in result.voices)
            callers = [voice for voice in voices if voice.role is Role.CALLER]
            if callers and result.reading.label not in FINAL_LABELS:  # the screen was waiting to hear them again
                caller = max(callers, key=lambda voice: voice.reading.speech_seconds)
                result = replace(result, reading=caller.reading, voice=caller.id)
            voice_id = result.voice if timeline.voice(result.voice) else None
            result = replace(result, reading=_final(result.reading), voice=voice_id, voices=voices)
        return cls(model_version, result, setup, failed)

    def with_arousal_of(self, callers: Collection[int]) -> "CallAnalysis":
        """Everyone else's is erased."""
        result = self.result
        reading = result.reading if result.voice in callers else result.reading.without_arousal()
        return replace(
            self, result=replace(result, reading=reading, voices=voices_with_arousal_of(result.voices, callers))
        )


def _final(reading: Reading) -> Reading:
    if reading.label in FINAL_LABELS:
        return reading
    if reading.probabilities:
        return replace(reading, label=Label.UNCERTAIN, reason=Reason.TOO_LITTLE_SPEECH)
    return replace(reading, label=Label.NO_SPEECH)


@dataclass(frozen=True)
class Answers:
    """What one person says of a call."""

    label: Label | None = None
    """What the caller is."""
    roles: RoleStatements = ()
    age_group: AgeGroup | None = None
    arousal: Arousal | None = None
    language: Annotated[str, Meta(pattern="^[a-z]{2,3}$")] | None = None
    afterwards: bool = field(default=False, compare=False)
    """An operator gave them in Review, so the running call does not know of them."""

    def over(self, earlier: "Answers") -> "Answers":
        """These, and the earlier ones where these say nothing."""
        return replace(earlier, **{name: value for name, value in vars(self).items() if value})

    def applied_to(self, profile: Profile) -> Profile:
        """To say that a caller is a child, or is not one, speaks of their age too."""
        age_group, languages = profile.age_group, profile.languages
        if self.label is Label.CHILD:
            age_group = AgeGroup.CHILD
        elif self.label in ANSWERS and age_group is AgeGroup.CHILD:
            age_group = None
        if self.language:
            languages = () if self.language == UNKNOWN_LANGUAGE else (self.language,)
        return Profile(self.age_group or age_group, self.arousal or profile.arousal, languages)


@dataclass(frozen=True)
class Review:
    """What people said of a call. The supervisor's word stands before the operator's."""

    operator: Answers = Answers()
    """Given during the call."""
    supervisor: Answers = Answers()
    note: Annotated[str, Meta(max_length=MOST_NOTE_CHARACTERS)] = ""

    @property
    def label(self) -> Label | None:
        return self.supervisor.label or self.operator.label

    @property
    def roles(self) -> RoleStatements:
        return self.supervisor.roles or self.operator.roles


@dataclass(frozen=True)
class CallRecord:
    """One call, but for its frames (a `Timeline`) and its audio."""

    uid: Text
    """The same in every library: the hash of the recording as first imported, or a random one for a live call."""
    name: Text
    """The file's, or the line's."""
    recorded_at: Time
    dated_by: DateSource
    first_stored_at: Time
    """When it first entered any library. Retention counts from here, because a recording's date may be a guess."""
    seconds: Annotated[float, Meta(ge=0, le=1e9)]
    analysis: CallAnalysis
    review: Review = Review()
    status: CallStatus = CallStatus.FINISHED
    gaps: tuple[Gap, ...] = ()
    packet_loss: Annotated[float, Meta(ge=0, le=1)] | None = None
    """The share of a network call's packets that never came."""
    originals: tuple[Original, ...] = ()
    """Empty for a live call, and two where each side was recorded to a file of its own."""
    warning: Text | None = None
    """What was wrong with the recording."""
    incident: Annotated[str, Meta(max_length=MOST_INCIDENT_CHARACTERS)] = ""
    """Its number in the dispatch program."""
    id: int = 0
    """Its number in this library, never used again."""
    audio_kept: bool = False
    has_words: bool = False
    """Like the audio, the words are stored apart."""
    version: Annotated[int, Meta(ge=RECORD_VERSION, le=RECORD_VERSION)] = RECORD_VERSION

    @cached_property
    def reviewed(self) -> CallResult:
        """The model's result, with the roles that people say are right. Only a caller's reading is the call's."""
        return self._for_the_caller(result_with_roles(self.analysis.result, self.review.roles))

    @cached_property
    def _as_answered(self) -> CallResult:
        return result_with_roles(self.analysis.result, self.review.operator.roles)

    @cached_property
    def listed(self) -> CallResult:
        """The model's answer, which people confirm or correct: for the caller as known before any review.

        Where it was not known who the caller is, it is for the voice that a person has named since.
        """
        known = any(voice.role is not Role.UNKNOWN for voice in self._as_answered.voices)
        return self._for_the_caller(self._as_answered) if known else self.reviewed

    def _for_the_caller(self, result: CallResult) -> CallResult:
        """A lone voice may be an operator's on a silent call. It is the caller's only if a person says so."""
        if [voice.role for voice in result.voices] != [Role.UNKNOWN] or result.voice is None:
            return result
        if self.review.label in ANSWERS:  # to say what the caller is, a person must have heard one
            return result_with_roles(result, caller_statements(result.voice, result.turns))
        return replace(result, reading=Reading(Label.UNCERTAIN, reason=Reason.ROLES_UNCLEAR), voice=None)

    @property
    def label(self) -> Label:
        return self.listed.reading.label

    @property
    def standing_label(self) -> Label:
        """The answer that stands, as lists, filters and totals have it: a person's before the model's."""
        return self.review.label or self.reviewed.reading.label

    @cached_property
    def model_profile(self) -> Profile:
        result = self.reviewed
        return Profile.of(result.reading, result.voice, self.analysis.languages, result.turns)

    @cached_property
    def profile(self) -> Profile:
        """The caller's, as it stands."""
        return self.review.supervisor.over(self.review.operator).applied_to(self.model_profile)

    @property
    def profile_corrected(self) -> bool:
        return self.profile != Answers(self.review.label).applied_to(self.model_profile)

    @property
    def caller_ids(self) -> set[int]:
        return {voice.id for voice in self.reviewed.voices if voice.role is Role.CALLER}

    def with_arousal_of_callers(self) -> "CallRecord":
        """As it may be stored. Anyone who is not known to be a caller may be an operator."""
        analysis = self.analysis.with_arousal_of(self.caller_ids)
        return self if analysis == self.analysis else replace(self, analysis=analysis)

    @property
    def has_audio(self) -> bool:
        """Whether it was imported from a file, or its audio was kept."""
        return bool(self.originals or self.audio_kept)

    @property
    def desk(self) -> str:
        """The line that a live call came in on. A recording has none."""
        return "" if self.originals else self.name

    @property
    def confidence(self) -> float | None:
        return self.listed.reading.confidence

    @property
    def roles_unclear(self) -> bool:
        return self.reviewed.reading.reason is Reason.ROLES_UNCLEAR

    @property
    def roles_swapped(self) -> bool:
        """Whether a supervisor found that the reading was of the wrong person."""
        before = self._as_answered
        return any(
            {was.role, now.role} == {Role.CALLER, Role.OPERATOR}
            or (was.id == before.voice and now.role is Role.OPERATOR)
            for was, now in zip(before.voices, self.reviewed.voices, strict=True)
        )

    @property
    def state(self) -> ReviewState:
        if self.roles_swapped or self.review.label not in (None, self.label):
            return ReviewState.CORRECTED
        return ReviewState.CONFIRMED if self.review.label else ReviewState.UNREVIEWED

    @property
    def needs_a_look(self) -> bool:
        """Uncertain and corrected calls do, until a supervisor has given an answer."""
        doubted = self.label is Label.UNCERTAIN or self.state is ReviewState.CORRECTED
        return doubted and self.review.supervisor.label is None
