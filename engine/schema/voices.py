"""The values that leave the engine. All are frozen, so they may cross threads."""

from dataclasses import dataclass, replace
from enum import StrEnum

from engine.units import Flags, Floats


class Label(StrEnum):
    """What the large reading says."""

    FEMALE = "female"
    MALE = "male"
    CHILD = "child"
    UNCERTAIN = "uncertain"
    NO_SPEECH = "no_speech"
    # A finished call is never left in one of these:
    LISTENING = "listening"
    WAITING = "waiting"
    NO_AUDIO = "no_audio"


ANSWERS = (Label.FEMALE, Label.MALE, Label.CHILD)
"""The labels that say something about a voice, in the order of every tuple of probabilities."""

Probabilities = tuple[float, ...]


class Reason(StrEnum):
    """Why a reading is uncertain."""

    TOO_LITTLE_SPEECH = "too_little_speech"
    TOO_NOISY = "too_noisy"
    VOICE_RAISED = "voice_raised"
    BETWEEN_RANGES = "between_ranges"
    ROLES_UNCLEAR = "roles_unclear"
    """It is not known which voice is the caller's, and they read differently. Each has the role `unknown`."""
    CALLER_UNHEARD = "caller_unheard"
    """The phone system sends the caller's stream in a form that cannot be decoded."""


class AgeGroup(StrEnum):
    """How old a voice sounds. `OLDER` is about 60 or over."""

    CHILD = "child"
    ADULT = "adult"
    OLDER = "older"


class Arousal(StrEnum):
    """Whether a voice sounds raised, as in anger or fear. It describes the sound, not the emergency."""

    CALM = "calm"
    RAISED = "raised"


class Role(StrEnum):
    """A voice's part in the call."""

    CALLER = "caller"
    OPERATOR = "operator"
    UNKNOWN = "unknown"


class Sides(StrEnum):
    """Who can be heard on an input. Of a file it is not known."""

    CALLER_ONLY = "caller_only"
    BOTH = "both"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class CallSetup:
    """What is known of a call's audio before it is heard."""

    rate_hz: int
    channels: int = 1
    sides: Sides = Sides.UNKNOWN
    caller_channel: int | None = None
    """Counted from 0. Users count from 1."""
    calls_follow_on: bool = False
    """The source does not mark where one call ends and the next begins, as on a sound card."""


@dataclass(frozen=True)
class Vote:
    """One scorer's opinion of a voice."""

    scorer: str
    """`pitch`, `ivector`, `network` or `encoder`."""
    probabilities: Probabilities
    share: float
    """Its part, from 0 to 1, of the trust that the fusion placed in the scorers."""


@dataclass(frozen=True)
class Reading:
    """What is said of one voice."""

    label: Label
    probabilities: Probabilities | None = None
    speech_seconds: float = 0.0
    reason: Reason | None = None
    """Why it is uncertain."""
    votes: tuple[Vote, ...] = ()
    mean_pitch_hz: float | None = None
    age_group: AgeGroup | None = None
    """None unless it is sure, like `arousal`."""
    arousal: Arousal | None = None
    """Of the last few seconds during a call, and of all the voice's speech at its end. Never an operator's."""
    arousal_level: float | None = None
    """The probability behind `arousal`. In the history of readings it gives distress over time."""

    @property
    def confidence(self) -> float | None:
        return max(self.probabilities) if self.probabilities else None

    def without_arousal(self) -> "Reading":
        """For an operator, whose emotions the law forbids inferring. A raised voice is no reason to give either."""
        if self.arousal is None and self.arousal_level is None and self.reason is not Reason.VOICE_RAISED:
            return self
        reason = Reason.BETWEEN_RANGES if self.reason is Reason.VOICE_RAISED else self.reason
        return replace(self, arousal=None, arousal_level=None, reason=reason)


@dataclass(frozen=True)
class Voice:
    """One party to a call."""

    id: int
    """From 0, in order of appearance; it means nothing outside its call."""
    channel: int
    role: Role
    role_assumed: bool
    reading: Reading


@dataclass(frozen=True)
class Turn:
    """A stretch of one voice, in samples at 8 kHz from the start of the call."""

    voice: int
    channel: int
    start_sample: int
    end_sample: int


@dataclass(frozen=True)
class ShownReading:
    """What the large reading said from `sample` on."""

    sample: int
    reading: Reading
    voice: int | None = None

    def differs_from(self, before: "ShownReading | None") -> bool:
        return before is None or (self.reading, self.voice) != (before.reading, before.voice)


@dataclass(frozen=True)
class Merge:
    """Two voices proved to be one."""

    gone: int
    kept: int


@dataclass(frozen=True, eq=False)
class Update:
    """What some more audio showed. Arrays are (channel, frame). `Timeline.apply` puts updates together."""

    start_frame: int
    pitch_hz: Floats
    """NaN where unvoiced."""
    level_db: Floats
    speech: Flags
    attributions: tuple[Turn, ...]
    """In order. A turn may give earlier speech to another voice."""
    readings: tuple[ShownReading, ...]
    voices: tuple[Voice, ...]
    """Every voice so far."""
    merges: tuple[Merge, ...] = ()
    """They apply after the turns and the readings."""
    next_call_sample: int | None = None
    """Where another call seems to have begun, for a source that does not mark the ends of its calls."""


@dataclass(frozen=True)
class CallResult:
    """What the analysis of a finished call found."""

    reading: Reading
    voice: int | None
    """Whose reading it is: the caller who spoke longest, or the only voice."""
    voices: tuple[Voice, ...]
    turns: tuple[Turn, ...]
    seconds: float
