"""One recording session: its streams, its metadata, and the call that they carry."""

import math
import random
import secrets
from collections.abc import Sequence
from dataclasses import replace

from engine.sources.telephony.call import OpenCalls, PhoneCall
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.limits import STREAMS
from engine.sources.telephony.media import MediaLine
from engine.sources.telephony.metadata import Metadata, updated
from engine.sources.telephony.outbox import PhoneCounter
from engine.sources.telephony.parties import Parties, find_parties, was_a_colleague
from engine.sources.telephony.payloads import COMFORT_NOISE, DTMF
from engine.sources.telephony.ports import MediaPorts
from engine.sources.telephony.routing import Routing, first_routing, rerouted
from engine.sources.telephony.rtp import Packet
from engine.sources.telephony.sdp import Media, describe_media, describe_session
from engine.sources.telephony.stream import RtpStream

SILENT_END_SECONDS = 30.0
HELD_END_SECONDS = 900.0
REPORT_SECONDS = 5.0

_BETWEEN_CALLS_SECONDS = 2.0


class RecordingSession:
    """A SIPREC session. It outlives its call, so that it can carry the next one."""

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
        self._lines: dict[int, MediaLine] = {}
        """By the number of the `m=` line, in order."""
        self._between_calls = False
        """The metadata has said that the last call is over, and not yet that another has begun."""
        self._speech_at = self._request_at = self._report_at = -math.inf
        self._cname = secrets.token_urlsafe(12).encode()  # RFC 7022
        self._origin, self._version, self._described = secrets.randbelow(1 << 31), 0, ""

    def take_offer(self, offer: Sequence[Media], now: float) -> bool:
        """False, with nothing changed, if ports have run out. A line that a client wrongly leaves out is withdrawn."""
        audio = [number for number, media in enumerate(offer) if media.offers_audio]
        held = {number for number, line in self._lines.items() if line.port}
        accepted = sorted((number for number in audio if offer[number].usable), key=lambda n: n not in held)[:STREAMS]
        declined = [number for number in audio if number not in accepted][:STREAMS]
        lines = {
            number: self._lines.get(number) or MediaLine(offer[number], self._cname, self._on_packet)
            for number in sorted(accepted + declined)
        }
        ports = {
            number: self._ports.open(self._host, lines[number].receiver) for number in accepted if number not in held
        }
        if None in ports.values():
            for port in filter(None, ports.values()):
                self._ports.release(port)
            return False
        starting = any(offer[n].sending and not (n in held and self._lines[n].sending) for n in accepted)
        if starting and not self.metadata.participants:
            self._between_calls = False
        for number in held.difference(accepted):
            self._ports.release(self._lines[number].port)
            self._lines[number].port = 0
        for number, line in lines.items():
            if new_port := ports.get(number):
                line.port, line.srtp = new_port, None  # RFC 4568: a new port is answered with a new key
            line.take_offer(offer[number])
        if self.call and lines.keys().isdisjoint(self._lines) and not (lines and self.metadata.participants):
            self._end_call(now)
        for number in self._lines.keys() - lines.keys():
            self._detach(self._lines[number], now)
        self._lines = lines
        self._offer = [*offer, *self._offer[len(offer) :]]
        return True

    def take_answer(self, answer: Sequence[Media]) -> None:
        for number, line in self._lines.items():
            if number < len(answer):
                media = answer[number]
                sending, crypto = media.sending and media.offers_audio, media.crypto or line.offer.crypto
                moved = replace(line.offer, address=media.address, rtcp_port=media.rtcp_port)
                line.take_offer(replace(moved, sending=sending, crypto=crypto))

    def describe(self, offer: Sequence[Media] | None) -> str:
        """The answer to an offer. Asked for an offer instead, it is ready to receive on every stream."""
        if offer is None:
            offer = [replace(media, sending=True) for media in self._offer]
        described = ""
        for number, media in enumerate(offer):
            line = self._lines.get(number)
            keys = [line.srtp.answer()] if line and line.srtp else []
            described += describe_media(media, line.port if line else 0, *keys)
        if described != self._described:
            self._version, self._described = self._version + 1, described
        return describe_session(self._host, self._origin, self._version) + described

    def take_metadata(self, document: bytes, now: float) -> None:
        """Raises `MalformedError`, with nothing changed."""
        before, caller = self.metadata, self._parties.caller
        self.metadata = metadata = updated(before, document, {line.offer.label for line in self._lines.values()})
        staying = metadata.also_in(before)
        goes_on = caller.key in staying if caller else len(staying) > 1
        new_streams = self.call and not any(line.stream for line in self._lines.values())
        changed = new_streams or (before.sessions and before.sessions != metadata.sessions)
        if metadata.stopped or (changed and not goes_on):
            self._end_call(now)
            self._between_calls, self._speech_at = True, now
        elif caller and was_a_colleague(caller, metadata, self._config):
            self._end_call(now)
        # Those who stay on the line once the caller has gone are no new call.
        newcomers = len(metadata.participants) > len(staying)
        if newcomers or (metadata.sessions - before.sessions and not metadata.participants):
            self._between_calls = False

    def settle(self, now: float, may_open: bool) -> None:
        """Brings the call into line with the latest offer and metadata."""
        self.heard_at = self._request_at = now
        labels = {number: line.offer.label for number, line in self._lines.items()}
        before = self._parties if self.call else Parties()
        self._parties = find_parties(self.metadata, labels, self._config, before)
        if self.call:
            earlier = self.call.routing
            if self._parties.caller and not before.caller:  # this also settles who has been speaking so far
                earlier = replace(earlier, caller_channel=None)
            if not self.call.has_audio:
                earlier = replace(earlier, first_speakers=frozenset())
            if routing := rerouted(earlier, self._parties):
                self.call.move_to(self._parties.line)
                self._connect(self.call, routing, now)
                return
        may_open |= self.call is not None
        self._hang_up(now)
        if may_open and self._sending and not self._between_calls:
            self._open_call(now)

    def abandoned(self, now: float) -> bool:
        """Whether it can make room for another: it has no call, or one that may have lost its BYE."""
        return not self.call or (self._sending and now - self.heard_at > SILENT_END_SECONDS)

    def tick(self, now: float) -> None:
        if not self.call:
            return
        if now >= self._report_at:
            self._report_at = now + REPORT_SECONDS * random.uniform(0.5, 1.5)  # RFC 3550, so that they do not bunch
            for line in self._lines.values():
                if report := line.report(now):
                    self._ports.send_report(line.port, *report)
        if now - self.heard_at > SILENT_END_SECONDS:
            # A call on hold may send nothing, and say nothing of it either.
            may_be_held = self.call.has_audio or self.metadata.participants or not self._sending
            if not may_be_held or now - self.heard_at > HELD_END_SECONDS:
                self.time_out(now)

    def time_out(self, now: float) -> None:
        if self.call:
            self._calls.outbox.note(PhoneCounter.ENDED_WITHOUT_BYE, "ended a call whose media stopped without a BYE")
            self._end_call(now, timed_out=True)

    def close(self, now: float) -> None:
        self._hang_up(now)
        for line in self._lines.values():
            if line.port:
                self._ports.release(line.port)

    @property
    def _sending(self) -> bool:
        return any(line.sending for line in self._lines.values())

    def _open_call(self, now: float) -> None:
        if self._calls.full:
            self._calls.outbox.note(PhoneCounter.OVER_LIMIT, "ignored a session's audio: too many calls")
            return
        self._call_count += 1
        call_id = self._call_id + (f"#{self._call_count}" if self._call_count > 1 else "")
        routing = first_routing(self._parties)
        self.call = self._calls.open(call_id, routing, self._parties.line, now)
        self._report_at = now + REPORT_SECONDS / 2
        self._connect(self.call, routing, now)

    def _connect(self, call: PhoneCall, routing: Routing, now: float) -> None:
        if routing.ambiguous != call.routing.ambiguous:
            call.tick(now, hurry=True)  # the change must not reach back to audio that is still waiting
        for number, line in self._lines.items():
            channel = routing.channels.get(number)
            if channel != call.routing.channels.get(number):
                self._detach(line, now)
            if channel is not None and not line.stream:
                line.stream = RtpStream(self._calls.outbox)
                call.add(line.stream, channel)
            if line.stream:
                line.stream.negotiated(line.codecs, line.refusal, now)
        call.routing, call.number = routing, self._parties.number or call.number

    def _detach(self, line: MediaLine, now: float) -> None:
        if self.call and line.stream:
            self.call.retire(line.stream, now)
        line.stream = None

    def _hang_up(self, now: float, timed_out: bool = False) -> None:
        if self.call:
            self.call.hang_up(now, timed_out)
            self.call = None
        for line in self._lines.values():
            line.stream = None

    def _end_call(self, now: float, timed_out: bool = False) -> None:
        """Whatever comes next is another caller's."""
        self._hang_up(now, timed_out)
        self._parties = Parties()

    def _on_packet(self, line: MediaLine, packet: Packet | None, now: float) -> None:
        self.heard_at = now
        if packet is None or not line.offer.sending:
            return
        codec = line.codecs.get(packet.payload_type)
        if packet.payload and codec is not DTMF and codec is not COMFORT_NOISE:
            pause, self._speech_at = now - self._speech_at, now
            if pause > _BETWEEN_CALLS_SECONDS and not self.metadata.participants:
                # With no metadata to go by, audio that returns is the next call, and another source is another caller.
                self._between_calls = False
                unexplained = min(pause, now - self._request_at) > SILENT_END_SECONDS
                if unexplained and line.stream and line.stream.ssrc not in (None, packet.ssrc):
                    self.time_out(now)
            if self.call is None and not self._between_calls:
                self.settle(now, may_open=True)
        if line.stream:
            line.stream.receive(packet, now)
