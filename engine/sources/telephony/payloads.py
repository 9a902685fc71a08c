"""The codecs, and how each lays its frames out in an RTP payload."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from engine.sources.telephony.limits import AMR_FRAMES, MalformedError

CodecFrame = tuple[bytes, int]
"""What the decoder takes, or nothing for silence, and its length in samples at 8 kHz."""

_AMR_SAMPLES = 160
_AMR_BITS = (95, 103, 118, 134, 148, 159, 204, 244, 39)
_AMR_WB_BITS = (132, 177, 253, 285, 317, 365, 397, 461, 477, 40)
"""By frame type. The last of each is comfort noise."""
_AMR_EMPTY_TYPES = (14, 15)
_AMR_PARAMETER = re.compile(
    r" *+(octet-align|mode-set|mode-change-(period|capability|neighbor)|crc|robust-sorting|interleaving|max-red"
    r"|channels|(max)?ptime) *+(=|$)",
    re.IGNORECASE,
)
_OPUS_SAMPLES = (80, 160, 320, 480) * 3 + (80, 160) * 2 + (20, 40, 80, 160) * 4
"""Of one frame, by configuration: SILK, hybrid, then CELT."""
_OPUS_MOST_SAMPLES = 960


def _byte_a_sample(payload: bytes) -> list[CodecFrame]:
    return [(payload, len(payload))]


def _g729(payload: bytes) -> list[CodecFrame]:
    """RFC 3551: frames of ten bytes, and perhaps two bytes of comfort noise."""
    count, rest = divmod(len(payload), 10)
    if rest not in (0, 2):
        raise MalformedError("a G.729 payload is not made of whole frames")
    return [(payload[: 10 * count], 80 * count)] if count else []


def _opus(payload: bytes) -> list[CodecFrame]:
    """RFC 6716, section 3.1: the first byte or two give a packet's length."""
    count = (1, 2, 2, int.from_bytes(payload[1:2]) & 0x3F)[payload[0] & 3]
    samples = count * _OPUS_SAMPLES[payload[0] >> 3]
    if not 0 < samples <= _OPUS_MOST_SAMPLES:
        raise MalformedError("an Opus payload has no frames, or too many")
    return [(payload, samples)]


def _amr(sizes: tuple[int, ...], aligned: bool, payload: bytes) -> list[CodecFrame]:
    """RFC 4867: a mode request, a table of contents, then the frames, which are returned as a file stores them."""
    whole, left = int.from_bytes(payload), 8 * len(payload)

    def take(bits: int) -> int:
        nonlocal left
        if bits > left:
            raise MalformedError("an AMR payload is shorter than its table of contents says")
        value = whole >> (left - bits) & ((1 << bits) - 1)
        left -= bits + (-bits % 8 if aligned else 0)
        return value

    take(4)  # the mode request
    entries = [take(6)]
    while entries[-1] & 0x20:  # another follows
        if len(entries) == AMR_FRAMES:
            raise MalformedError("an AMR payload has too many frames")
        entries.append(take(6))
    frames = []
    for entry in entries:
        kind, undamaged = entry >> 1 & 0x0F, entry & 1
        if kind >= len(sizes) and kind not in _AMR_EMPTY_TYPES:
            raise MalformedError("an AMR payload has an unknown frame type")
        bits = sizes[kind] if kind < len(sizes) else 0
        stored = bytes([kind << 3 | 4]) + (take(bits) << (-bits % 8)).to_bytes((bits + 7) // 8)
        frames.append((stored if undamaged and kind < len(sizes) - 1 else b"", _AMR_SAMPLES))
    if left >= 8:
        raise MalformedError("an AMR payload is longer than its table of contents says")
    return frames if any(data for data, _ in frames) else []


@dataclass(frozen=True)
class Codec:
    """A payload format."""

    name: str
    """As users know it."""
    decoder: str = ""
    """FFmpeg's name for it. Empty if it is not speech, or cannot be decoded."""
    rate_hz: int = 8000
    """Of what the decoder gives."""
    ticks: int = 1
    """Of the RTP clock, for each sample at 8 kHz."""
    split: Callable[[bytes], list[CodecFrame]] = _byte_a_sample
    """Takes a payload that is not empty. There are no frames in one that holds only comfort noise."""
    joinable: bool = True
    """Whether the decoder takes several frames at once."""
    redundant: bool = False
    """Whether a packet may begin with frames that have been sent before (RFC 4867, section 4.1)."""


DTMF, COMFORT_NOISE = Codec("DTMF"), Codec("comfort noise")
_G722 = Codec("G.722", "g722", 16000)
_AMR = Codec("AMR", "amrnb", split=partial(_amr, _AMR_BITS, False), joinable=False, redundant=True)
_AMR_WB = Codec("AMR-WB", "amrwb", 16000, 2, partial(_amr, _AMR_WB_BITS, False), joinable=False, redundant=True)
_OCTET_ALIGNED = {
    _AMR: replace(_AMR, split=partial(_amr, _AMR_BITS, True)),
    _AMR_WB: replace(_AMR_WB, split=partial(_amr, _AMR_WB_BITS, True)),
}
_BY_ENCODING = {
    "PCMU/8000": Codec("µ-law", "pcm_mulaw"),
    "PCMA/8000": Codec("A-law", "pcm_alaw"),
    "G722/8000": _G722,
    "G722/16000": _G722,  # its clock is 8000 by RFC 3551, though some clients write its sampling rate
    **{f"G729{annex}/8000": Codec("G.729", "g729", split=_g729) for annex in ("", "A", "B", "AB")},
    "AMR/8000": _AMR,
    "AMR-WB/16000": _AMR_WB,
    **dict.fromkeys(("OPUS/48000", "OPUS/48000/2"), Codec("Opus", "libopus", 48000, 6, _opus, joinable=False)),
}


def codec_for(encoding: str, parameters: str = "") -> Codec:
    """From the values of `a=rtpmap` and `a=fmtp`, such as `AMR/8000` and `octet-align=1`."""
    name = encoding.partition("/")[0]
    if signal := {"TELEPHONE-EVENT": DTMF, "CN": COMFORT_NOISE}.get(name.upper()):
        return signal
    codec = _BY_ENCODING.get(encoding.upper().removesuffix("/1"), Codec(encoding.removesuffix("/8000")))
    if codec not in _OCTET_ALIGNED:
        return codec
    options = set(parameters.lower().replace(" ", "").split(";"))
    if options & {"crc=1", "robust-sorting=1"} or "interleaving" in parameters.lower():
        return Codec(f"{codec.name} with CRC, sorting or interleaving")
    return _OCTET_ALIGNED[codec] if options & {"octet-align=1", "octet-align"} else codec


def answered_parameters(encoding: str, offered: str) -> str:
    """What the answer's `a=fmtp` repeats. For AMR, that is only those that RFC 4867 defines (section 8.3.1)."""
    if encoding.upper().partition("/")[0] not in ("AMR", "AMR-WB"):
        return offered
    return ";".join(filter(_AMR_PARAMETER.match, offered.split(";"))).strip()


_STATIC_NAMES = {0: "PCMU", 3: "GSM", 4: "G723", 8: "PCMA", 9: "G722", 13: "CN", 15: "G728", 18: "G729"}
STATIC_CODECS = {number: codec_for(f"{name}/8000") for number, name in _STATIC_NAMES.items()}
"""The payload types that need no `a=rtpmap` (RFC 3551)."""


def unnamed(payload_type: int) -> Codec:
    return Codec(f"with payload type {payload_type}")


def unsupported_words(*codecs: Codec) -> str:
    return f"codec {' or '.join(dict.fromkeys(codec.name for codec in codecs))} is not supported"
