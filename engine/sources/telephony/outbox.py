"""What the network process has to report: events of calls, notices, and its counts."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from engine.errors import fault_words
from engine.schema.events import Event, Notice, Origin

_MOST_NOTICES = 200


class PhoneCounter(StrEnum):
    """What is counted for whoever connects the phone system."""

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
    CALLERS_UNHEARD = "callers_unheard"
    INTERNAL_ERRORS = "internal_errors"


@dataclass
class Outbox:
    """Gathers events until they are sent to the parent process."""

    events: list[Event] = field(default_factory=list)
    counts: Counter[PhoneCounter] = field(default_factory=Counter)
    _noticed: set[str] = field(default_factory=set)

    def note(self, count: PhoneCounter, text: str) -> None:
        """Counts it every time, and says it the first time."""
        self.counts[count] += 1
        if text not in self._noticed and len(self._noticed) < _MOST_NOTICES:
            self._noticed.add(text)
            self.events.append(Notice(Origin.PHONE, text))

    def fault(self, error: Exception) -> None:
        """For a fault in one message or call, which must not harm the others."""
        self.note(PhoneCounter.INTERNAL_ERRORS, f"internal error: {fault_words(error)}")

    def take(self) -> list[Event]:
        events, self.events = self.events, []
        return events

    def totals(self) -> dict[str, int]:
        return {str(count): self.counts[count] for count in PhoneCounter}
