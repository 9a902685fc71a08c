"""RTP and RTCP packets (RFC 3550)."""

import struct
from typing import NamedTuple

from engine.sources.telephony.limits import PACKET_BYTES, MalformedError

MOST_AHEAD = 3000  # RFC 3550's MAX_DROPOUT

_HEADER = struct.Struct("!BBHII")
_RTCP_TYPES = range(192, 224)  # RFC 5761: the second byte tells RTCP from RTP on a shared port
_SENDER_REPORT, _GOODBYE = 200, 203


class Packet(NamedTuple):
    """The fields of an RTP packet that matter here."""

    payload_type: int
    sequence: int
    timestamp: int
    ssrc: int
    payload: bytes


def difference(value: int, since: int, bits: int) -> int:
    """The signed distance between two values of a counter that wraps around."""
    half = 1 << (bits - 1)
    return (value - since + half) % (2 * half) - half


def is_rtcp(data: bytes) -> bool:
    return len(data) >= 4 and data[1] in _RTCP_TYPES and data[0] >> 6 == 2


def is_keepalive(data: bytes) -> bool:
    """An empty datagram or a STUN message (RFC 6263)."""
    return not data or (data[4:8] == b"\x21\x12\xa4\x42" and data[0] < 4)


def parse_packet(data: bytes) -> Packet:
    if not _HEADER.size <= len(data) <= PACKET_BYTES:
        raise MalformedError("an RTP packet is too short or too long")
    flags, kind, sequence, timestamp, ssrc = _HEADER.unpack_from(data)
    if flags >> 6 != 2:
        raise MalformedError("a packet is not RTP version 2")
    start, end = _HEADER.size + 4 * (flags & 0x0F), len(data)
    if flags & 0x10:
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4])
    if flags & 0x20:
        end -= data[-1]
    if start > end:
        raise MalformedError("an RTP packet is shorter than its header and padding")
    return Packet(kind & 0x7F, sequence, timestamp, ssrc, data[start:end])


def sender_report(data: bytes) -> tuple[int, int] | None:
    """The source, and the middle 32 bits of its clock, if a compound RTCP packet begins with a sender report."""
    if len(data) < 28 or data[1] != _SENDER_REPORT:
        return None
    return int.from_bytes(data[4:8]), int.from_bytes(data[10:14])


def leaving_sources(data: bytes) -> set[int]:
    """The sources that a compound RTCP packet says goodbye for."""
    sources: set[int] = set()
    start = 0
    while is_rtcp(data[start : start + 4]):
        end = start + 4 + 4 * int.from_bytes(data[start + 2 : start + 4])
        if data[start + 1] == _GOODBYE and end <= len(data):
            listed = range(start + 4, end, 4)[: data[start] & 0x1F]
            sources.update(int.from_bytes(data[at : at + 4]) for at in listed)
        start = end
    return sources
