"""SIP requests and the responses to them (RFC 3261)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engine.sources.telephony.limits import BODY_PARTS, HEADER_BYTES, MESSAGE_BYTES, NAME_CHARACTERS, MalformedError

Headers = dict[str, list[str]]
"""Values by lower-case name."""

PING = b"\r\n\r\n"

_COMPACT = {
    "c": "content-type",
    "e": "content-encoding",
    "f": "from",
    "i": "call-id",
    "k": "supported",
    "l": "content-length",
    "m": "contact",
    "t": "to",
    "v": "via",
    "x": "session-expires",
}
_REASONS = {
    200: "OK",
    400: "Bad Request",
    405: "Method Not Allowed",
    415: "Unsupported Media Type",
    420: "Bad Extension",
    421: "Extension Required",
    481: "Call/Transaction Does Not Exist",
    482: "Loop Detected",
    488: "Not Acceptable Here",
    500: "Server Internal Error",
    503: "Service Unavailable",
}
_BLANK_LINE = re.compile(rb"\n\r?\n")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")
_REQUEST_LINE = re.compile(r"([\w.!%*+`'~-]+) \S+ SIP/2\.0\s*", re.ASCII | re.IGNORECASE)
_CALL_ID = re.compile(f"[!-~]{{1,{NAME_CHARACTERS}}}")
_CSEQ = re.compile(r"([0-9]{1,10})\s+(\S+)")
_VIA = re.compile(r"SIP\s*/\s*2\.0\s*/\s*\w+\s+(\[[^\]]+\]|[^\s:;,]+)(?:\s*:\s*([0-9]{1,5}))?", re.IGNORECASE)
_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_PARAMETER = re.compile(rf"{_QUOTED}|<[^>]*+>?|;\s*+([^\s=;,\"<]++)(?:\s*+=\s*+({_QUOTED}|[^\s;,]*+))?")


@dataclass(frozen=True)
class SipRequest:
    """A parsed SIP request."""

    method: str
    call_id: str
    cseq: int
    headers: Headers
    body: bytes
    via_host: str
    via_port: int

    def header(self, name: str) -> str:
        return self.headers.get(name, [""])[0]

    def tag(self, name: str) -> str:
        return parameters(self.header(name)).get("tag", "")

    def options(self, name: str) -> set[str]:
        return {word.strip().lower() for value in self.headers.get(name, ()) for word in value.split(",")} - {""}

    @property
    def via(self) -> dict[str, str]:
        """The parameters of the nearest hop."""
        return parameters(self.header("via").partition(",")[0])


def parameters(value: str) -> dict[str, str]:
    """A header's own parameters, not those inside its display name or its URI."""
    return {name.lower(): text.strip('"') for name, text in _PARAMETER.findall(value) if name}


def parse_request(data: bytes) -> SipRequest:
    if len(data) > MESSAGE_BYTES:
        raise MalformedError("a SIP message is too long")
    first, headers, body = _split(data.lstrip(b"\r\n"))
    line = _REQUEST_LINE.fullmatch(first)
    if not line:
        raise MalformedError("a message is not a SIP request")
    if not {"via", "from", "to", "call-id", "cseq"} <= headers.keys():
        raise MalformedError("a SIP request lacks Via, From, To, Call-ID or CSeq")
    method, call_id = line[1], headers["call-id"][0]
    cseq, via = _CSEQ.fullmatch(headers["cseq"][0]), _VIA.match(headers["via"][0])
    if not (cseq and cseq[2] == method and via and _CALL_ID.fullmatch(call_id)):
        raise MalformedError("a SIP request has a bad Via, Call-ID or CSeq")
    port, length = int(via[2] or 5060), _content_length(headers, len(body))
    if not 0 < port < 65536:
        raise MalformedError("a SIP request has a bad port in Via")
    if length > len(body):
        raise MalformedError("a SIP request is shorter than its Content-Length")
    return SipRequest(method, call_id, int(cseq[1]), headers, body[:length], via[1].strip("[]"), port)


def body_parts(request: SipRequest) -> dict[str, bytes]:
    """The first part of each media type."""
    content_type = request.header("content-type")
    if not _media_type(content_type).startswith("multipart/"):
        return {_media_type(content_type): request.body} if request.body.strip() else {}
    boundary = parameters(content_type).get("boundary", "").encode("latin-1")
    _, *pieces = (b"\n" + request.body).split(b"\n--" + boundary, BODY_PARTS + 2)
    pieces = [piece for piece in pieces if not piece.startswith(b"--")]  # clients do leave the last delimiter out
    if not boundary or not 0 < len(pieces) <= BODY_PARTS:
        raise MalformedError("a multipart body has no parts, or too many")
    parts: dict[str, bytes] = {}
    for piece in pieces:
        _, headers, content = _split(piece)
        parts.setdefault(_media_type(headers.get("content-type", [""])[0]), content)
    return parts


def build_response(
    request: SipRequest, status: int, peer: tuple[str, int], tag: str, headers: Sequence[str] = (), body: str = ""
) -> bytes:
    nearest, comma, farther = request.header("via").partition(",")
    if "rport" in request.via:
        nearest = re.sub(r";\s*rport\b[^;]*", f";rport={peer[1]}", nearest, flags=re.IGNORECASE)
    if "rport" in request.via or request.via_host != peer[0]:
        nearest += f";received={peer[0]}"
    lines = [
        f"SIP/2.0 {status} {_REASONS[status]}",
        *(f"Via: {via}" for via in (nearest + comma + farther, *request.headers["via"][1:])),
        *(f"Record-Route: {route}" for route in request.headers.get("record-route", ())),
        f"From: {request.header('from')}",
        f"To: {request.header('to')}" + ("" if request.tag("to") else f";tag={tag}"),
        f"Call-ID: {request.call_id}",
        f"CSeq: {request.cseq} {request.method}",
        *headers,
        *(["Content-Type: application/sdp"] if body else []),
        f"Content-Length: {len(body)}",
    ]
    return "\r\n".join([*lines, "", body]).encode("latin-1")


class Framer:
    """Cuts a TCP stream into messages and pings. After an error, there is no telling where the next one starts."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 0
        self._length: int | None = None

    @property
    def mid_message(self) -> bool:
        return not PING.startswith(self._buffer)

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._buffer += data
        while (length := self._next_length()) is not None and length <= len(self._buffer):
            message = bytes(self._buffer[:length])
            del self._buffer[:length]
            self._searched, self._length = 0, None
            yield message

    def _next_length(self) -> int | None:
        if self._length is None:
            blank = _BLANK_LINE.search(self._buffer, self._searched, HEADER_BYTES)
            if blank:
                _, headers, _ = _split(bytes(self._buffer[: blank.end()]).lstrip(b"\r\n"))
                self._length = blank.end() + _content_length(headers, 0)
                if self._length > MESSAGE_BYTES:
                    raise MalformedError("a SIP message is too long")
            elif len(self._buffer) >= HEADER_BYTES:
                raise MalformedError("a SIP message's headers are too long")
            self._searched = max(0, len(self._buffer) - 2)
        return self._length


def _split(data: bytes) -> tuple[str, Headers, bytes]:
    """The first line, the headers and the body."""
    head, body = (*_BLANK_LINE.split(data, maxsplit=1), b"")[:2]
    if len(head) > HEADER_BYTES:
        raise MalformedError("a SIP message's headers are too long")
    # Latin-1 maps every byte to itself, so a header that is echoed goes back exactly as it came.
    text = head.rstrip(b"\r\n").replace(b"\r\n", b"\n").decode("latin-1")
    if _CONTROL.search(text):
        raise MalformedError("a SIP message's headers hold a control character")
    first, *lines = re.sub(r"\n[ \t]+", " ", text).split("\n")
    headers: Headers = {}
    for line in lines:
        name, colon, value = line.partition(":")
        if not colon:
            raise MalformedError("a SIP header has no colon")
        name = name.strip().lower()
        headers.setdefault(_COMPACT.get(name, name), []).append(value.strip(" \t"))
    return first, headers, body


def _content_length(headers: Headers, default: int) -> int:
    values = set(headers.get("content-length", [str(default)]))
    if len(values) > 1 or not re.fullmatch("[0-9]{1,10}", length := values.pop()):
        raise MalformedError("a SIP message has a bad Content-Length")
    return int(length)


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()
