"""RTP with no signalling: each source address is a call, from its first packets until they stop."""

from dataclasses import dataclass

from engine.schema.voices import Sides
from engine.sources.telephony.addresses import Address
from engine.sources.telephony.call import OpenCalls, PhoneCall
from engine.sources.telephony.limits import CALLS
from engine.sources.telephony.outbox import PhoneCounter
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
        self._senders: dict[Address, _Sender] = {}

    def tick(self, now: float) -> None:
        for address, sender in list(self._senders.items()):
            if sender.stream.successor:
                self._hand_over(address, sender.stream.successor, now)
            elif now >= sender.ends_at:
                self._end(address, now)

    def close(self, now: float) -> None:
        for address in list(self._senders):
            self._end(address, now)

    def _end(self, address: Address, now: float) -> None:
        sender = self._senders.pop(address)
        if sender.call:
            sender.call.hang_up(now, timed_out=not sender.leaving and now >= sender.ends_at)
        elif cause := sender.stream.unheard:
            self._calls.outbox.note(PhoneCounter.REQUESTS_REFUSED, f"cannot hear the caller from {address[0]}: {cause}")

    def _on_packet(self, packet: Packet, address: Address, now: float) -> None:
        sender = self._senders.get(address)
        if sender and sender.leaving and packet.ssrc != sender.stream.ssrc:
            self._end(address, now)
            sender = None
        if sender is None:
            if self._calls.full or len(self._senders) >= 2 * CALLS:
                self._calls.outbox.note(PhoneCounter.OVER_LIMIT, f"ignored RTP from {address[0]}: too many calls")
                return
            sender = self._senders[address] = _Sender(RtpStream(self._calls.outbox, one_source=True), now + END_SECONDS)
        (sender.stream.successor or sender.stream).receive(packet, now)
        self._follow(address, sender, now)

    def _hand_over(self, address: Address, successor: RtpStream, now: float) -> None:
        self._senders[address].ends_at = now
        self._end(address, now)
        self._senders[address] = sender = _Sender(successor)
        self._follow(address, sender, now)

    def _follow(self, address: Address, sender: _Sender, now: float) -> None:
        stream = sender.stream
        if sender.call is None and stream.ssrc is not None:
            call_id = f"rtp-{stream.ssrc:08x}@{address[0]}"
            sender.call = self._calls.open(call_id, Routing(1, self._sides), "", now)
            sender.call.add(stream, 0)
        if sender.call and not sender.leaving:
            sender.call.keeps_time = stream.suppresses_silence
            sender.ends_at = now + (SUPPRESSED_END_SECONDS if stream.suppresses_silence else END_SECONDS)

    def _on_control(self, data: bytes, address: Address, now: float) -> None:
        if leaving := leaving_sources(data):
            for (host, _), sender in self._senders.items():
                if host == address[0] and sender.stream.ssrc in leaving:
                    sender.leaving, sender.ends_at = True, now + _GOODBYE_SECONDS
