"""The UDP ports that media arrives on. Nothing is sent from them but RTCP reports."""

import selectors
import socket
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter

from engine.sources.telephony.addresses import Address, AllowList, bind_udp
from engine.sources.telephony.limits import MEDIA_PORTS, PACKET_BYTES, MalformedError
from engine.sources.telephony.outbox import Outbox, PhoneCounter
from engine.sources.telephony.rtp import Packet, is_keepalive, is_rtcp, parse_packet

_MOST_PER_POLL = 1024  # so that a flood on one port cannot starve the others


@dataclass(frozen=True)
class Receiver:
    """Takes what arrives on a media port. Each callback is given the source and the time as well."""

    on_packet: Callable[[Packet, Address, float], None]
    on_control: Callable[[bytes, Address, float], None]
    """RTCP and keep-alives."""
    decrypt: Callable[[bytes], bytes | None] = bytes
    """Gives None for a packet to pass over."""

    def deliver(self, data: bytes, source: Address, now: float) -> None:
        if is_keepalive(data):
            self.on_control(data, source, now)
        elif clear := self.decrypt(data):
            if is_rtcp(clear):
                self.on_control(clear, source, now)
            else:
                self.on_packet(parse_packet(clear), source, now)


class Gate:
    """Turns away peers that are not allowed, and says so."""

    def __init__(self, allowed: AllowList, outbox: Outbox) -> None:
        self._allows, self._outbox = allowed.allows, outbox

    def admits(self, host: str) -> bool:
        if self._allows(host):
            return True
        self._outbox.note(PhoneCounter.NOT_ALLOWED, f"ignored {host}, which is not an allowed peer")
        return False


class MediaPorts:
    """The open media ports. They are read in batches by `poll`, which costs far less than waking for each packet."""

    def __init__(self, numbers: range, gate: Gate, outbox: Outbox) -> None:
        self._numbers, self._gate, self._outbox = deque(numbers), gate, outbox
        self._selector = selectors.DefaultSelector()
        self._sockets: dict[int, list[socket.socket]] = {}

    def open(self, host: str, receiver: Receiver) -> int | None:
        """Ports are used in turn, so that the stray end of one call does not land in the next."""
        for _ in range(len(self._numbers) if len(self._sockets) < MEDIA_PORTS else 0):
            number = self._numbers[0]
            self._numbers.rotate(-1)
            if number not in self._sockets:
                with suppress(OSError):
                    return self.listen((host, number), receiver)[1]
        return None

    def listen(self, address: Address, receiver: Receiver) -> Address:
        rtp = bind_udp(address)
        host, number = rtp.getsockname()[:2]
        self._sockets[number] = [rtp]
        with suppress(OSError, OverflowError):  # audio does not depend on RTCP
            self._sockets[number].append(bind_udp((host, number + 1)))
        for order, udp in enumerate(self._sockets[number]):
            self._selector.register(udp, selectors.EVENT_READ, (order, udp, receiver))
        return host, number

    def send_report(self, number: int, data: bytes, to: Address) -> None:
        """From the RTCP port, if it could be had."""
        for udp in self._sockets[number][1:]:
            with suppress(OSError):  # another follows
                udp.sendto(data, to)

    def release(self, number: int) -> None:
        for udp in self._sockets.pop(number):
            self._selector.unregister(udp)
            udp.close()

    def close(self) -> None:
        for number in list(self._sockets):
            self.release(number)
        self._selector.close()

    def poll(self, now: float) -> None:
        ready = [key.data for key, _ in self._selector.select(0)] if self._sockets else []
        for _, udp, receiver in sorted(ready, key=itemgetter(0)):  # audio before the RTCP that says goodbye to it
            for _ in range(_MOST_PER_POLL):
                try:
                    data, source = udp.recvfrom(PACKET_BYTES + 1)
                except OSError:  # nothing more has come
                    break
                try:
                    if self._gate.admits(source[0]):
                        receiver.deliver(data, source[:2], now)
                except MalformedError as error:
                    self._outbox.note(PhoneCounter.MALFORMED_RTP, f"dropped from {source[0]}: {error}")
                except Exception as error:
                    self._outbox.fault(error)
