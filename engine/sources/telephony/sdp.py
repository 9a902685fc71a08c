"""Session descriptions: the client's offer, and this server's answer (RFC 4566, RFC 3264)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from engine.sources.telephony.addresses import Address
from engine.sources.telephony.limits import MEDIA_LINES, NAME_CHARACTERS, SDP_BYTES, MalformedError
from engine.sources.telephony.payloads import (
    COMFORT_NOISE,
    DTMF,
    STATIC_CODECS,
    Codec,
    answered_parameters,
    codec_for,
    unnamed,
    unsupported_words,
)
from engine.sources.telephony.srtp import Crypto, parse_crypto

_PLAIN, _SECURE = ("RTP/AVP", "RTP/AVPF"), ("RTP/SAVP", "RTP/SAVPF")
_SENDING = {"sendrecv": True, "sendonly": True, "recvonly": False, "inactive": False}
# Possessive, or a long line that fails to match takes seconds of backtracking.
_MEDIA = re.compile(r"m=([!-~]++) ++([0-9]{1,5})(?:/[0-9]++)? ++([!-~]++)([ -~]*+)")
_RTPMAP = re.compile(r"a=rtpmap: *+([0-9]{1,3})[ \t]++([\w.-]{1,32}(?:/[0-9]{1,6}){1,2})", re.ASCII)
_FMTP = re.compile(r"a=fmtp: *+([0-9]{1,3})[ \t]++([ -~]++)")
_LABEL = re.compile(f"a=label: *+([ -~]{{1,{NAME_CHARACTERS}}})")
_CONNECTION = re.compile(r"c=IN ++IP[46] ++([!-~]++)")
_RTCP = re.compile(r"a=rtcp:([0-9]{1,5})(?: .*+)?")


@dataclass(frozen=True)
class Media:
    """What the client says of one stream: an `m=` line and its attributes."""

    kind: str
    address: Address
    """Port 0 withdraws the stream."""
    rtcp_port: int
    """0 if the client wants no reports."""
    profile: str
    formats: tuple[str, ...]
    """All that were offered, in the client's order of preference, but with those that can be decoded first."""
    format_lines: tuple[str, ...]
    """Their `a=rtpmap` and `a=fmtp`."""
    codecs: dict[int, Codec]
    crypto: Crypto | None
    """The first that is supported."""
    label: str
    sending: bool

    @property
    def offers_audio(self) -> bool:
        return self.kind == "audio" and self.address[1] != 0

    @property
    def obstacle(self) -> str | None:
        """Why its audio cannot be heard."""
        profile = self.profile.upper()
        if profile not in _PLAIN and not (profile in _SECURE and self.crypto):
            return "encryption or transport is not supported"
        speech = [codec for codec in self.codecs.values() if codec not in (DTMF, COMFORT_NOISE)]
        if not any(codec.decoder for codec in speech):
            return unsupported_words(*speech[:3]) if speech else "offer names no codec"
        return None

    @property
    def usable(self) -> bool:
        return self.offers_audio and not self.obstacle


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
    shared = lines[: ends[0]]
    host, sending = _value(_CONNECTION, shared), _sending(shared, True)
    return [_media(lines[start:end], host, sending) for start, end in zip(starts, ends[1:], strict=True)]


def describe_media(media: Media, port: int, *attributes: str) -> str:
    """The section that answers one `m=` line. Port 0 declines the stream.

    No format is left out: a client that only forwards packets cannot change their codec, and rtpengine then refuses
    the whole answer. One that can choose takes the first.
    """
    lines = [f"m={media.kind} {port} {media.profile} {' '.join(media.formats) or 0}", *media.format_lines]
    if port:
        lines += [*attributes, "a=recvonly" if media.sending else "a=inactive"]
    if media.label:
        lines.append(f"a=label:{media.label}")
    return "".join(f"{line}\r\n" for line in lines)


def describe_session(host: str, session_id: int, version: int) -> str:
    address = f"IN {'IP6' if ':' in host else 'IP4'} {host}"
    return f"v=0\r\no=callerscope {session_id} {version} {address}\r\ns=-\r\nc={address}\r\nt=0 0\r\n"


def _value(pattern: re.Pattern[str], lines: Sequence[str]) -> str:
    return next((match[1] for line in lines if (match := pattern.fullmatch(line))), "")


def _by_payload_type(pattern: re.Pattern[str], lines: Sequence[str]) -> dict[int, str]:
    return {int(match[1]): match[2] for line in lines if (match := pattern.fullmatch(line))}


def _sending(lines: Sequence[str], default: bool) -> bool:
    return next((_SENDING[line[2:]] for line in lines if line.startswith("a=") and line[2:] in _SENDING), default)


def _media(lines: Sequence[str], session_host: str, session_sending: bool) -> Media:
    head = _MEDIA.fullmatch(lines[0])
    if not head or (port := int(head[2])) > 65535:
        raise MalformedError("a session description has a bad m= line")
    encodings, parameters = _by_payload_type(_RTPMAP, lines), _by_payload_type(_FMTP, lines)
    formats = dict.fromkeys(head[4].split())
    numbers = {word: int(word) for word in formats if word.isdigit() and len(word) <= 3 and int(word) < 128}
    codecs, format_lines = {}, []
    for number in dict.fromkeys(numbers.values()):
        codecs[number] = STATIC_CODECS.get(number) or unnamed(number)
        if number in encodings:
            codecs[number] = codec_for(encodings[number], parameters.get(number, ""))
            format_lines.append(f"a=rtpmap:{number} {encodings[number]}")
        if answered := answered_parameters(encodings.get(number, ""), parameters.get(number, "")):
            format_lines.append(f"a=fmtp:{number} {answered}")
    offered_crypto = (parse_crypto(line.removeprefix("a=crypto:")) for line in lines if line.startswith("a=crypto:"))
    rtcp_port = int(_value(_RTCP, lines) or port + 1)
    return Media(
        kind=head[1],
        address=(_value(_CONNECTION, lines) or session_host, port),
        rtcp_port=0 if "b=RR:0" in lines or rtcp_port > 65535 else rtcp_port,
        profile=head[3],
        formats=tuple(sorted(formats, key=lambda word: not (word in numbers and codecs[numbers[word]].decoder))),
        format_lines=tuple(format_lines),
        codecs=codecs,
        crypto=next(filter(None, offered_crypto), None),
        label=_value(_LABEL, lines),
        sending=_sending(lines, session_sending),
    )
