"""What happens to live calls. Sources, the analysis and the call service all report in these terms.

Events are plain data, so whoever sends or receives them may be in another process. A call's `key` is its uid in the
library. Samples are counted at 8 kHz from the start of the call.
"""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

import msgspec
import numpy as np

from engine.schema.record import Answers, Gap
from engine.schema.timeline import Timeline
from engine.schema.voices import CallSetup, ShownReading, Sides, Update, Voice
from engine.schema.words import TranscriptChanged, WordsStatus


def new_key() -> str:
    return uuid.uuid4().hex


class Origin(StrEnum):
    """The kind of source that a call comes from."""

    SOUND_CARD = "sound_card"
    PHONE = "phone"
    SERVER = "server"
    """It is analysed and saved elsewhere in the centre, and followed through the shared library."""
    RECORDING = "recording"
    DEMO = "demo"

    @property
    def real(self) -> bool:
        """Whether its calls are happening now. Only those are saved, and only they cannot wait for the analysis."""
        return self in (Origin.SOUND_CARD, Origin.PHONE, Origin.SERVER)


class Health(StrEnum):
    """Whether the analysis keeps up with the audio."""

    WELL = "well"
    BEHIND = "behind"
    FAR_BEHIND = "far_behind"
    STALLED = "stalled"

    @property
    def hides_readings(self) -> bool:
        return self in (Health.FAR_BEHIND, Health.STALLED)


@dataclass(frozen=True)
class CallDetails:
    """What the phone system says of a call. The number is for the screen only, and is never stored or logged."""

    number: str | None = None
    codec: str | None = None
    loss: float | None = None
    """The share of packets lost, from 0 to 1."""
    unheard: str | None = None
    """Why the caller cannot be heard just now, such as `codec GSM is not supported`."""
    ambiguous: bool = False
    """Just now, the streams do not tell the caller's speech from another party's."""
    line: str | None = None
    """The desk that has the call now, if that is not the line on which it opened."""


@dataclass(frozen=True)
class Marks:
    """What the operator has said of a call, and whether its audio is to be kept."""

    answers: Answers = field(default_factory=Answers)
    keep: bool = False
    incident: str = ""


@dataclass(frozen=True)
class SoundCardInput:
    """An input to capture, and how to take what is heard on it."""

    device: str
    channel: int | None
    """None is the first two, with a side of the call on each."""
    sides: Sides
    line: str
    quiet_seconds: float
    caller_channel: int | None = None
    """Which of those two is the caller's, if that is known."""


@dataclass(frozen=True)
class OperatorVoiceStatus:
    """What a desk knows of its operator's voice."""

    known: bool = False
    saved: bool = False
    listening: bool = False
    """To a greeting."""
    problem: str | None = None


class _Event(msgspec.Struct, frozen=True, tag=True):
    pass


class _CallEvent(_Event, frozen=True):
    key: str


# From sources. The analysis passes them on, with the audio at 8 kHz.


class CallOpened(_CallEvent, frozen=True):
    """A call has begun."""

    origin: Origin
    line: str
    setup: CallSetup
    started_at: datetime
    source_id: str = ""
    """What the phone system calls it, such as a SIP Call-ID. It may hold a number, so it is never stored."""
    description: str = ""


class AudioArrived(_CallEvent, frozen=True, eq=False):
    """The next audio of a call, or of a sound card's input."""

    samples: np.ndarray
    """(sample, channel), as floats."""
    lost: bool = False
    """It is silence that stands in for what was lost."""
    arrived: float | None = None
    """`time.monotonic()` when the oldest of it reached the analysis. None when it is being heard again."""


class PacketsLost(_CallEvent, frozen=True):
    """A stretch that has already been sent as silence, or is about to be, was lost on the network."""

    gap: Gap


class SidesChanged(_CallEvent, frozen=True):
    """The phone system has said who is heard where."""

    sides: Sides
    caller_channel: int | None


class DetailsChanged(_CallEvent, frozen=True):
    """The phone system has said more of a call."""

    details: CallDetails


class CallEnded(_CallEvent, frozen=True):
    """A call is over. From the analysis, it follows the finishing update."""

    end_sample: int | None = None
    """Where its closing silence begins, if it has one."""
    interrupted: bool = False
    """Its source or its analysis broke down before the call's own end."""


class InputOpened(_CallEvent, frozen=True):
    """A sound card's input is delivering audio under this key, until `CallEnded`. The analysis finds calls in it."""

    line: str
    setup: CallSetup
    quiet_seconds: float


class Notice(_Event, frozen=True):
    """What a user should know of a source, such as a refused peer. It holds no caller's number or name."""

    origin: Origin
    text: str


# From the analysis


class CallAnalysed(_CallEvent, frozen=True, eq=False):
    """What the audio so far shows."""

    update: Update


class AnalysisFailed(_CallEvent, frozen=True):
    """The call has no reading from here on. Its audio and its end still come."""


class CallRewound(_CallEvent, frozen=True, eq=False):
    """The call is again as it was at `sample`, and goes on from there."""

    sample: int
    voice_ids: np.ndarray
    readings: tuple[ShownReading, ...]
    voices: tuple[Voice, ...]

    def applied_to(self, timeline: Timeline) -> Timeline:
        frames = self.voice_ids.shape[1]
        pitch_hz, level_db = timeline.pitch_hz[:, :frames], timeline.level_db[:, :frames]
        return Timeline.restore(pitch_hz, level_db, self.voice_ids, list(self.readings), self.voices)


class CallSplit(_CallEvent, frozen=True):
    """What was heard from `sample` on is another call. This one is now rewound and ended, and `next_key` opened."""

    sample: int
    next_key: str


class CallRejoined(_CallEvent, frozen=True):
    """An ended call goes on. `absorbed` had begun since, and its audio follows as part of this call."""

    absorbed: str | None


class RejoinExpired(_CallEvent, frozen=True):
    """An ended call on a sound card can no longer be rejoined."""


class InputIdle(_Event, frozen=True):
    """A sound card's input is open, and there is no call on it."""

    level_db: float | None
    """None for exact zeros."""


# From the call service


class MarksChanged(_CallEvent, frozen=True):
    """The operator has corrected a call, named its caller, or changed whether it is kept."""

    marks: Marks


class CallSaved(_CallEvent, frozen=True):
    """An ended call is in the library."""

    with_audio: bool


class CallSettled(_CallEvent, frozen=True):
    """An ended call's result is final: it cannot be rejoined, and no more words will come."""


class CallForgotten(_CallEvent, frozen=True):
    """The service has let go of an ended call, and takes no more commands for it."""


class ReplayReady(_CallEvent, frozen=True, eq=False):
    """The answer to `Replay`."""

    samples: np.ndarray


class SaveFinished(_Event, frozen=True):
    """The answer to `SaveNow`."""

    complete: bool


class ServiceStatus(_Event, frozen=True):
    """How the service and its sources are doing. It is sent whenever it changes."""

    health: Health = Health.WELL
    input: SoundCardInput | None = None
    input_problem: str | None = None
    phone_enabled: bool = False
    phone_addresses: dict[str, str] = msgspec.field(default_factory=dict)
    """Where it listens, by the name of the setting."""
    phone_problem: str | None = None
    playing: bool = False
    """Recordings or the demo."""
    saving_problem: str | None = None
    operator_voice: OperatorVoiceStatus = OperatorVoiceStatus()


CallEvent = (
    CallOpened
    | AudioArrived
    | PacketsLost
    | SidesChanged
    | DetailsChanged
    | CallEnded
    | InputOpened
    | CallAnalysed
    | AnalysisFailed
    | CallRewound
    | CallSplit
    | CallRejoined
    | RejoinExpired
    | TranscriptChanged
    | MarksChanged
    | CallSaved
    | CallSettled
    | CallForgotten
    | ReplayReady
)
Event = CallEvent | Notice | InputIdle | SaveFinished | ServiceStatus | WordsStatus
Emit = Callable[[Event], None]
