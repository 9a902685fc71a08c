"""RTCP receiver reports (RFC 3550, section 6.4)."""

import secrets
import struct

from engine.sources.telephony.rtp import MOST_AHEAD, Packet, difference, sender_report

_RECEIVER_REPORT, _DESCRIPTION, _CNAME = 201, 202, 1
_MOST_BEHIND = 100  # RFC 3550's MAX_MISORDER


class Reception:
    """Counts what arrives from a stream's latest source, and writes the receiver reports on it."""

    def __init__(self, name: bytes) -> None:
        """`name` is the CNAME, which a session's streams share."""
        self._own_ssrc, self._name = secrets.randbits(32), name
        self._ssrc: int | None = None
        self._first = self._highest = self._received = 0
        self._reported = 0, 0
        self._jitter = 0.0
        self._last = 0, 0.0
        self._sender_report: tuple[int, int, float] | None = None

    def take_packet(self, packet: Packet, clock_hz: int, now: float) -> None:
        """A `clock_hz` of 0 is for a packet whose timestamp does not say when it was sent."""
        ahead = difference(packet.sequence, self._highest, 16)
        if packet.ssrc != self._ssrc or not -_MOST_BEHIND <= ahead <= MOST_AHEAD:
            self._ssrc, self._first, self._highest = packet.ssrc, packet.sequence, packet.sequence
            self._received, self._reported, self._jitter, self._last = 0, (0, 0), 0.0, (packet.timestamp, now)
        else:
            self._highest += max(0, ahead)
        self._received += 1
        if clock_hz:
            timestamp, arrived_at = self._last
            deviation = (now - arrived_at) * clock_hz - difference(packet.timestamp, timestamp, 32)
            self._jitter += (abs(deviation) - self._jitter) / 16
            self._last = packet.timestamp, now

    def take_control(self, data: bytes, now: float) -> None:
        if report := sender_report(data):
            self._sender_report = *report, now

    def report(self, now: float) -> bytes:
        """A compound packet. It says nothing of a source that has sent nothing since the last."""
        block = self._block(now) if self._received > self._reported[1] else b""
        item = bytes([_CNAME, len(self._name)]) + self._name
        item += bytes(4 - len(item) % 4)
        return b"".join(
            struct.pack("!BBHI", 0x80 | bool(body), kind, 1 + len(body) // 4, self._own_ssrc) + body
            for kind, body in ((_RECEIVER_REPORT, block), (_DESCRIPTION, item))
        )

    def _block(self, now: float) -> bytes:
        expected = self._highest - self._first + 1
        due, came = expected - self._reported[0], self._received - self._reported[1]
        self._reported = expected, self._received
        fraction = 256 * (due - came) // due if due > came else 0
        lost = max(-0x800000, min(0x7FFFFF, expected - self._received)) & 0xFFFFFF
        sent_at = delay = 0
        if self._sender_report and self._sender_report[0] == self._ssrc:
            sent_at, delay = self._sender_report[1], int((now - self._sender_report[2]) * 65536)
        words = (self._ssrc or 0, fraction << 24 | lost, self._highest, int(self._jitter), sent_at, delay)
        return struct.pack("!6I", *(word & 0xFFFFFFFF for word in words))
