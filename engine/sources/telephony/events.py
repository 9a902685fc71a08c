"""What the network process reports. A call is known by a key that is never reused."""

import traceback
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from engine.schema.voices import Sides
from engine.units import Floats

_MOST_NOTICES = 200


class Count(StrEnum):
    CALLS = "calls"
    REQUESTS_REFUSED = "requests_refused"
    ENDED_WITHOUT_BYE = "ended_without_bye"
    NOT_ALLOWED = "not_allowed"
    OVER_LIMIT = "over_limit"
    MALFORMED_SIP = "malformed_sip"
    MALFORMED_SDP = "malformed_sdp"
    MALFORMED_METADATA = "malformed_metadata"
    MALFORMED_RTP = "malformed_rtp"
    PACKETS = "packets"
    PACKETS_LOST = "packets_lost"
    PACKETS_DISCARDED = "packets_discarded"
    UNKNOWN_CODEC = "unknown_codec"
    INTERNAL_ERRORS = "internal_errors"


@dataclass(frozen=True)
class Opened:
    key: int
    call_id: str
    line: str
    channels: int
    sides: Sides


@dataclass(frozen=True, eq=False)
class Audio:
    key: int
    samples: Floats
    """(sample, channel) at 8 kHz."""


@dataclass(frozen=True)
class Roles:
    key: int
    sides: Sides
    caller_channel: int | None


@dataclass(frozen=True)
class Details:
    key: int
    number: str
    codec: str
    loss: float


@dataclass(frozen=True)
class Ended:
    key: int


@dataclass(frozen=True)
class Notice:
    """For whoever connects the phone system. It holds no caller's number or name."""

    text: str


@dataclass(frozen=True)
class Totals:
    counts: dict[str, int]


Event = Opened | Audio | Roles | Details | Ended | Notice | Totals


@dataclass
class Outbox:
    events: list[Event] = field(default_factory=list)
    counts: Counter[Count] = field(default_factory=Counter)
    _noticed: set[str] = field(default_factory=set)

    def note(self, count: Count, text: str) -> None:
        """Counts it every time, and says it the first time."""
        self.counts[count] += 1
        if text not in self._noticed and len(self._noticed) < _MOST_NOTICES:
            self._noticed.add(text)
            self.events.append(Notice(text))

    def fault(self, error: Exception) -> None:
        """For a fault in one message or call, which must not harm the others. Its text could quote a number."""
        place = traceback.extract_tb(error.__traceback__)[-1]
        self.note(Count.INTERNAL_ERRORS, f"internal error: {type(error).__name__} in {place.name}, line {place.lineno}")

    def take(self) -> list[Event]:
        events, self.events = self.events, []
        return events
