"""RTP with no signalling: each source address is a call, from its first packets until they stop."""

from dataclasses import dataclass

from engine.schema.voices import Sides
from engine.sources.telephony.addresses import Address
from engine.sources.telephony.call import OpenCalls, PhoneCall
from engine.sources.telephony.limits import CALLS
from engine.sources.telephony.outbox import Count
from engine.sources.telephony.ports import Receiver
from engine.sources.telephony.routing import Routing
from engine.sources.telephony.rtp import Packet, leaving_sources
from engine.sources.telephony.stream import RtpStream

END_SECONDS = 5.0
SUPPRESSED_END_SECONDS = 30.0
"""For a sender that has sent comfort noise, and so may send nothing while its party listens."""

_GOODBYE_SECONDS = 0.2  # RTCP can overtake the last audio


@dataclass
class _Sender:
    stream: RtpStream
    ends_at: float = 0.0
    leaving: bool = False
    call: PhoneCall | None = None


class PlainRtp:
    """Opens and ends a call for each sender. A new SSRC is a new call, for nothing else would mark the next caller."""

    def __init__(self, calls: OpenCalls, sides: Sides) -> None:
        self.receiver = Receiver(self._on_packet, self._on_control)
        self._calls, self._sides = calls, sides
        self._sources: dict[Address, _Sender] = {}

    def tick(self, now: float) -> None:
        for address, source in list(self._sources.items()):
            if source.stream.successor:
                self._hand_over(address, source.stream.successor, now)
            elif now >= source.ends_at:
                self._end(address, now)

    def close(self, now: float) -> None:
        for address in list(self._sources):
            self._end(address, now)

    def _end(self, address: Address, now: float) -> None:
        source = self._sources.pop(address)
        if source.call:
            source.call.hang_up(now, timed_out=not source.leaving and now >= source.ends_at)
        elif cause := source.stream.unheard:
            self._calls.outbox.note(Count.REQUESTS_REFUSED, f"cannot hear the caller from {address[0]}: {cause}")

    def _on_packet(self, packet: Packet, address: Address, now: float) -> None:
        source = self._sources.get(address)
        if source and source.leaving and packet.ssrc != source.stream.ssrc:
            self._end(address, now)
            source = None
        if source is None:
            if self._calls.full or len(self._sources) >= 2 * CALLS:
                self._calls.outbox.note(Count.OVER_LIMIT, f"ignored RTP from {address[0]}: too many calls")
                return
            source = self._sources[address] = _Sender(RtpStream(self._calls.outbox, one_source=True), now + END_SECONDS)
        (source.stream.successor or source.stream).receive(packet, now)
        self._follow(address, source, now)

    def _hand_over(self, address: Address, successor: RtpStream, now: float) -> None:
        self._sources[address].ends_at = now
        self._end(address, now)
        self._sources[address] = source = _Sender(successor)
        self._follow(address, source, now)

    def _follow(self, address: Address, source: _Sender, now: float) -> None:
        stream = source.stream
        if source.call is None and stream.ssrc is not None:
            call_id = f"rtp-{stream.ssrc:08x}@{address[0]}"
            source.call = self._calls.open(call_id, Routing(1, self._sides), "", now)
            source.call.add(stream, 0)
        if source.call and not source.leaving:
            source.call.keeps_time = stream.suppresses_silence
            source.ends_at = now + (SUPPRESSED_END_SECONDS if stream.suppresses_silence else END_SECONDS)

    def _on_control(self, data: bytes, address: Address, now: float) -> None:
        if leaving := leaving_sources(data):
            for (host, _), source in self._sources.items():
                if host == address[0] and source.stream.ssrc in leaving:
                    source.leaving, source.ends_at = True, now + _GOODBYE_SECONDS
