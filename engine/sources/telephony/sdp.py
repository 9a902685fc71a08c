"""Session descriptions: the client's offer, and this server's answer (RFC 4566, RFC 3264)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from engine.sources.telephony.limits import MEDIA_LINES, NAME_CHARACTERS, SDP_BYTES, MalformedError

AUDIO_CODECS = ("PCMU", "PCMA", "G722")
DTMF, COMFORT_NOISE = "TELEPHONE-EVENT", "CN"
STATIC_CODECS = {0: "PCMU", 8: "PCMA", 9: "G722", 13: COMFORT_NOISE}
"""The payload types that need no `a=rtpmap` (RFC 3551)."""

_PROFILES = ("RTP/AVP", "RTP/AVPF")
_SENDING = {"sendrecv": True, "sendonly": True, "recvonly": False, "inactive": False}
# Possessive, or a long line that fails to match takes seconds of backtracking.
_MEDIA = re.compile(r"m=([!-~]++) ++([0-9]{1,5})(?:/[0-9]++)? ++([!-~]++)([ -~]*+)")
_RTPMAP = re.compile(r"([0-9]{1,3})\s++([^/]++)/([0-9]++)(?:/([0-9]++))?")
_LABEL = re.compile(f"[ -~]{{1,{NAME_CHARACTERS}}}")


@dataclass(frozen=True)
class Media:
    """One `m=` line."""

    kind: str
    port: int
    profile: str
    first_format: str
    codecs: dict[int, str]
    """The offered payload types that this server takes, in the client's order of preference."""
    label: str
    sending: bool

    @property
    def usable(self) -> bool:
        has_audio = any(codec in AUDIO_CODECS for codec in self.codecs.values())
        return self.kind == "audio" and self.port != 0 and self.profile.upper() in _PROFILES and has_audio


def parse_sdp(data: bytes) -> list[Media]:
    if len(data) > SDP_BYTES:
        raise MalformedError("a session description is too long")
    lines = [line.strip().decode("latin-1") for line in data.splitlines() if line.strip()]
    if lines[:1] != ["v=0"]:
        raise MalformedError("a session description does not start with v=0")
    starts = [index for index, line in enumerate(lines) if line.startswith("m=")]
    if len(starts) > MEDIA_LINES:
        raise MalformedError("a session description has too many streams")
    ends = [*starts, len(lines)]
    session_sending = _sending(lines[: ends[0]], True)
    return [_media(lines[start:end], session_sending) for start, end in zip(starts, ends[1:], strict=True)]


def describe_media(offer: Sequence[Media], ports: Sequence[int]) -> str:
    """The `m=` sections that answer an offer. Port 0 declines a stream."""
    lines = []
    for media, port in zip(offer, ports, strict=True):
        formats = " ".join(map(str, media.codecs)) if port else media.first_format
        lines.append(f"m={media.kind} {port} {media.profile} {formats}")
        if port:
            for number, codec in media.codecs.items():
                lines.append(f"a=rtpmap:{number} {codec.lower() if codec == DTMF else codec}/8000")
            lines.append("a=recvonly" if media.sending else "a=inactive")
        if media.label:
            lines.append(f"a=label:{media.label}")
    return "".join(f"{line}\r\n" for line in lines)


def describe_session(host: str, session_id: int, version: int) -> str:
    address = f"IN {'IP6' if ':' in host else 'IP4'} {host}"
    return f"v=0\r\no=callerscope {session_id} {version} {address}\r\ns=-\r\nc={address}\r\nt=0 0\r\n"


def _sending(lines: Sequence[str], default: bool) -> bool:
    return next((_SENDING[line[2:]] for line in lines if line.startswith("a=") and line[2:] in _SENDING), default)


def _media(lines: Sequence[str], session_sending: bool) -> Media:
    head = _MEDIA.fullmatch(lines[0])
    if not head or int(head[2]) > 65535:
        raise MalformedError("a session description has a bad m= line")
    names, label = dict(STATIC_CODECS), ""
    for line in lines[1:]:
        attribute, _, value = line.partition(":")
        if attribute == "a=label" and _LABEL.fullmatch(value.strip()):
            label = value.strip()
        elif attribute == "a=rtpmap" and (mapped := _RTPMAP.fullmatch(value.strip())):
            name = mapped[2].upper()
            # G.722's clock is 8000 by RFC 3551, though some clients write its sampling rate here.
            narrow = mapped[3] == "8000" or (name, mapped[3]) == ("G722", "16000")
            names[int(mapped[1])] = name if narrow and mapped[4] in (None, "1") else ""
    formats = head[4].split()
    numbers = [int(word) for word in formats if word.isdigit() and len(word) <= 3 and int(word) < 128]
    codecs = {number: names[number] for number in numbers if names.get(number) in (*AUDIO_CODECS, DTMF, COMFORT_NOISE)}
    return Media(head[1], int(head[2]), head[3], (*formats, "0")[0], codecs, label, _sending(lines, session_sending))
