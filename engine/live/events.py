"""What the engine's thread reports. `key` tells calls apart even where a phone system reuses an id."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from engine.schema.voices import CallSetup, Update
from engine.units import Floats

if TYPE_CHECKING:
    from engine.live.feed import Feed


@dataclass(frozen=True)
class CallDetails:
    """For the screen only: none of this is stored or logged."""

    number: str | None = None
    codec: str | None = None
    loss: float | None = None
    """The share of packets lost, from 0 to 1."""


@dataclass(frozen=True)
class CallOpened:
    key: int
    call_id: str
    line: str
    setup: CallSetup
    """At 8 kHz, whatever the source's rate."""
    started_at: datetime
    details: CallDetails
    feed: "Feed"
    """Takes the operator's commands for this call."""


@dataclass(frozen=True, eq=False)
class CallUpdated:
    key: int
    update: Update | None
    """None for the last scrap of audio, and once the analysis has failed: a failed call's audio still comes."""
    audio: Floats | None = None
    """(sample, channel) at 8 kHz. None if a command caused the update."""
    arrived: float | None = None
    """`time.monotonic()` when the oldest block with any of this audio was pushed."""
    lost: bool = False
    """The audio is silence that stands in for what was lost."""


@dataclass(frozen=True)
class DetailsChanged:
    key: int
    details: CallDetails


@dataclass(frozen=True)
class CallFailed:
    """The call has no reading from here on. `CallEnded` still follows."""

    key: int


@dataclass(frozen=True)
class CallEnded:
    key: int
    update: Update | None
    """The finishing one, or None for a failed call."""
    rejoinable: bool = False


@dataclass(frozen=True)
class CallRejoined:
    """An ended call goes on. `absorbed` had begun since, and its audio follows as part of this call."""

    key: int
    absorbed: int | None


@dataclass(frozen=True)
class LineIdle:
    """A sound card's input is open, and there is no call on it."""

    level_db: float | None
    """None for exact zeros."""


CallEvent = CallOpened | CallUpdated | DetailsChanged | CallFailed | CallEnded | CallRejoined
Event = CallEvent | LineIdle
