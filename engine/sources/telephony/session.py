"""One recording session: its streams, its metadata, and the call that they carry."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from engine.sources.telephony.addresses import Address
from engine.sources.telephony.call import OpenCalls, PhoneCall
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.limits import STREAMS
from engine.sources.telephony.metadata import Metadata
from engine.sources.telephony.outbox import Count
from engine.sources.telephony.parties import Parties, find_parties
from engine.sources.telephony.ports import MediaPorts, Receiver
from engine.sources.telephony.rtp import Packet
from engine.sources.telephony.sdp import Media, describe_media, describe_session
from engine.sources.telephony.stream import RtpStream

SILENT_END_SECONDS = 30.0
HELD_END_SECONDS = 900.0


class RecordingSession:
    """A SIPREC session. It outlives a call that ends without a BYE, so that it can carry the next one."""

    def __init__(self, call_id: str, host: str, config: PhoneConfig, calls: OpenCalls, ports: MediaPorts) -> None:
        self.tag = secrets.token_hex(8)
        self.cseq = -1
        self.heard_at = 0.0
        self.metadata = Metadata()
        self.call: PhoneCall | None = None
        self._call_id, self._host, self._config, self._calls, self._ports = call_id, host, config, calls, ports
        self._call_count = 0
        self._parties = Parties()
        self._offer: list[Media] = []
        self._lines: list[int] = []
        """The `m=` line of each channel."""
        self._numbers: list[int] = []
        self._origin, self._version, self._described = secrets.randbelow(1 << 31), 0, ""

    def take_offer(self, offer: Sequence[Media]) -> bool:
        """False, with nothing changed, if ports have run out."""
        new = [line for line, media in enumerate(offer) if media.usable and line not in self._lines]
        new = new[: STREAMS - len(self._lines)]
        numbers: list[int] = []
        for channel, _ in enumerate(new, len(self._lines)):
            number = self._ports.open(self._host, Receiver(partial(self._on_packet, channel), self._on_control))
            if number is None:
                for number in numbers:
                    self._ports.release(number)
                return False
            numbers.append(number)
        # A stream that is withdrawn keeps its channel, even where a client wrongly leaves its line out.
        self._offer = [*offer, *(replace(media, port=0) for media in self._offer[len(offer) :])]
        self._lines += new
        self._numbers += numbers
        return True

    def take_answer(self, answer: Sequence[Media]) -> None:
        for line, media in enumerate(answer[: len(self._offer)]):
            self._offer[line] = replace(self._offer[line], sending=media.sending and media.port != 0)

    def describe(self, offer: Sequence[Media] | None) -> str:
        """The answer to an offer. Asked for an offer instead, it is ready to receive on every stream."""
        if offer is None:
            offer = [replace(media, sending=True) for media in self._offer]
        numbers = dict(zip(self._lines, self._numbers, strict=True))
        described = describe_media(offer, [numbers.get(line, 0) * media.usable for line, media in enumerate(offer)])
        self._version += described != self._described
        self._described = described
        return describe_session(self._host, self._origin, self._version) + described

    def take_metadata(self, metadata: Metadata, now: float) -> None:
        if self.metadata.sessions and self.metadata.sessions.isdisjoint(metadata.sessions):
            staying = [person for key, person in self.metadata.participants.items() if key in metadata.participants]
            transferred = any(set(person.addresses) & set(self._parties.callers) for person in staying)
            if not transferred:
                self._hang_up(now)
                self._parties = Parties()
        self.metadata = metadata

    def settle(self, now: float, may_open: bool) -> None:
        """Brings the call into line with the latest offer and metadata."""
        self.heard_at = now
        labels = [self._offer[line].label for line in self._lines]
        self._parties = find_parties(self.metadata, labels, self._config, self._parties)
        if self.call and len(self._lines) > len(self.call.streams):
            self._hang_up(now)
        if self.call:
            self._configure(self.call)
        elif may_open and self._sending:
            self._open_call(now)

    def tick(self, now: float) -> None:
        if self.call and now - self.heard_at > (SILENT_END_SECONDS if self._sending else HELD_END_SECONDS):
            self._calls.outbox.note(Count.ENDED_WITHOUT_BYE, "ended a call whose media stopped without a BYE")
            self._hang_up(now, timed_out=True)
            self._parties = Parties()

    def close(self, now: float) -> None:
        self._hang_up(now)
        for number in self._numbers:
            self._ports.release(number)

    @property
    def _sending(self) -> bool:
        return any(self._offer[line].sending and self._offer[line].usable for line in self._lines)

    def _open_call(self, now: float) -> None:
        if self._calls.full:
            self._calls.outbox.note(Count.OVER_LIMIT, "ignored a session's audio: too many calls")
            return
        # The analysis cannot add a channel, and some clients offer the second party's stream only once they answer.
        people = self.metadata.participants.values()
        awaited = len(people) > 1 and sum(bool(person.sends) for person in people) == 1
        channels = max(len(self._lines), 2 if awaited and not self._parties.mixed else 1)
        self._call_count += 1
        call_id = self._call_id + (f"#{self._call_count}" if self._call_count > 1 else "")
        streams = [RtpStream(self._calls.outbox) for _ in range(channels)]
        self.call = self._calls.open(call_id, streams, self._parties, now)
        self._configure(self.call)

    def _configure(self, call: PhoneCall) -> None:
        call.parties = self._parties
        for stream, line in zip(call.streams, self._lines, strict=False):
            stream.codecs |= self._offer[line].codecs  # packets in the old codec may still be on their way

    def _hang_up(self, now: float, timed_out: bool = False) -> None:
        if self.call:
            self.call.hang_up(now, timed_out)
            self.call = None

    def _on_packet(self, channel: int, packet: Packet, source: Address, now: float) -> None:
        self.heard_at = now
        media = self._offer[self._lines[channel]]
        if media.sending and media.port and not self._parties.redundant(channel):
            if self.call is None and packet.payload:
                self.settle(now, may_open=True)
            if self.call:
                self.call.streams[channel].receive(packet, now)

    def _on_control(self, data: bytes, source: Address, now: float) -> None:
        self.heard_at = now
