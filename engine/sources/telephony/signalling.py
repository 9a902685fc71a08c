"""Answers SIP requests as a recording server (RFC 7866). It sends no request of its own, so it cannot end a call."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from engine.sources.telephony import metadata
from engine.sources.telephony.addresses import Address, format_address
from engine.sources.telephony.call import OpenCalls
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.limits import CALLS, TRANSACTIONS, MalformedError
from engine.sources.telephony.outbox import PhoneCounter
from engine.sources.telephony.ports import MediaPorts
from engine.sources.telephony.sdp import Media, parse_sdp
from engine.sources.telephony.session import RecordingSession
from engine.sources.telephony.sip import SipRequest, body_parts, build_response, parameters, parse_request

_T1_SECONDS, _T2_SECONDS = 0.5, 4.0
_TRANSACTION_SECONDS = 64 * _T1_SECONDS
_FORGET_SECONDS = 12 * 3600
_METHODS = ("INVITE", "ACK", "BYE", "CANCEL", "OPTIONS", "UPDATE", "INFO")
_EXTENSIONS = ("siprec", "timer")
_CAPABILITIES = (
    f"Allow: {', '.join(_METHODS)}",
    f"Supported: {', '.join(_EXTENSIONS)}",
    f"Accept: application/sdp, {', '.join(metadata.MEDIA_TYPES)}, multipart/mixed",
)

_Dialog = tuple[str, str]


@dataclass(frozen=True)
class SipLink:
    """Where a request came from, and how to answer it."""

    transport: str
    peer: Address
    local: Address
    send: Callable[[bytes, Address], None]


class _RefusalError(Exception):
    def __init__(self, status: int, why: str, *headers: str) -> None:
        self.status, self.why, self.headers = status, why, headers


@dataclass
class _Reply:
    data: bytes
    link: SipLink
    to: Address
    cseq: int
    first_at: float
    repeat_at: float
    wait_seconds: float = _T1_SECONDS


class Signalling:
    """The SIP side of every recording session: its dialogs, transactions and retransmissions."""

    def __init__(self, config: PhoneConfig, calls: OpenCalls, ports: MediaPorts) -> None:
        self._config, self._calls, self._ports, self._outbox = config, calls, ports, calls.outbox
        self._sessions: dict[_Dialog, RecordingSession] = {}
        self._replies: dict[tuple[_Dialog, int, str, str], _Reply] = {}
        self._unacknowledged: dict[_Dialog, _Reply] = {}

    def receive(self, data: bytes, link: SipLink, now: float) -> None:
        if not data.strip(b" \r\n\0"):  # a keep-alive
            return
        try:
            self._receive(parse_request(data), link, now)
        except MalformedError as error:
            self._outbox.note(PhoneCounter.MALFORMED_SIP, f"dropped from {link.peer[0]}: {error}")
        except Exception as error:
            self._outbox.fault(error)

    def _receive(self, request: SipRequest, link: SipLink, now: float) -> None:
        self._ports.poll(now)  # audio that came before this request belongs before it
        dialog = request.call_id, request.tag("from")
        if request.method == "ACK":
            self._acknowledge(request, dialog, link, now)
            return
        transaction = dialog, request.cseq, request.method, request.via.get("branch", "")
        reply = self._replies.get(transaction)
        if reply is None:
            reply = self._replies[transaction] = self._reply(request, dialog, link, now)
            if len(self._replies) > TRANSACTIONS:
                del self._replies[next(iter(self._replies))]
        link.send(reply.data, reply.to)

    def tick(self, now: float) -> None:
        while self._replies and now - next(iter(self._replies.values())).first_at > _TRANSACTION_SECONDS:
            del self._replies[next(iter(self._replies))]
        for dialog, reply in list(self._unacknowledged.items()):
            if now - reply.first_at > _TRANSACTION_SECONDS:
                del self._unacknowledged[dialog]
            elif now >= reply.repeat_at:
                reply.wait_seconds = min(2 * reply.wait_seconds, _T2_SECONDS)
                reply.repeat_at += reply.wait_seconds
                reply.link.send(reply.data, reply.to)
        for dialog, session in list(self._sessions.items()):
            session.tick(now)
            if now - session.heard_at > _FORGET_SECONDS:
                self._close(dialog, now)

    def close(self, now: float) -> None:
        for dialog in list(self._sessions):
            self._close(dialog, now)

    @property
    def _full(self) -> bool:
        return len(self._sessions) >= CALLS or self._calls.full

    def _close(self, dialog: _Dialog, now: float) -> None:
        self._sessions.pop(dialog).close(now)
        self._unacknowledged.pop(dialog, None)

    def _reply(self, request: SipRequest, dialog: _Dialog, link: SipLink, now: float) -> _Reply:
        headers: Sequence[str]
        try:
            status, (headers, body) = 200, self._serve(request, dialog, link, now)
        except _RefusalError as refusal:
            status, headers, body = refusal.status, refusal.headers, ""
            self._outbox.note(PhoneCounter.REQUESTS_REFUSED, f"answered {link.peer[0]} with {status}: {refusal.why}")
        session = self._sessions.get(dialog)
        tag = session.tag if session else secrets.token_hex(8)
        data = build_response(request, status, link.peer, tag, headers, body)
        to = link.peer if "rport" in request.via else (link.peer[0], request.via_port)
        reply = _Reply(data, link, to, request.cseq, now, now + _T1_SECONDS)
        if status == 200 and request.method == "INVITE":
            self._unacknowledged[dialog] = reply
        return reply

    def _serve(self, request: SipRequest, dialog: _Dialog, link: SipLink, now: float) -> tuple[Sequence[str], str]:
        """The headers and body of a 200 response."""
        session = self._sessions.get(dialog)
        if request.method not in _METHODS:
            raise _RefusalError(405, "the method is not supported", *_CAPABILITIES)
        if request.method == "CANCEL" and session:  # its INVITE has been answered, so it changes nothing
            return (), ""
        if unknown := request.options("require").difference(_EXTENSIONS):
            header = f"Unsupported: {', '.join(sorted(unknown))}"
            raise _RefusalError(420, "a required extension is not supported", header)
        if request.method == "OPTIONS" and not request.tag("to"):
            return _CAPABILITIES, ""
        if session is None and request.method == "INVITE" and not request.tag("to"):
            return self._start(request, dialog, link, now)
        if session is None or request.tag("to") not in ("", session.tag):
            raise _RefusalError(481, "the session is not known")
        if request.cseq <= session.cseq and request.method != "BYE":
            merged = request.cseq == session.cseq and not request.tag("to")
            raise _RefusalError(482 if merged else 500, "a request came twice, or out of order")
        session.cseq = request.cseq
        if request.method in ("INVITE", "UPDATE"):
            return self._negotiate(session, request, self._parts(request), link, now)
        self._take_extras(session, request, link, now)
        if request.method == "BYE":
            self._close(dialog, now)
        return (), ""

    def _start(self, request: SipRequest, dialog: _Dialog, link: SipLink, now: float) -> tuple[Sequence[str], str]:
        parts = self._parts(request)
        marked = "siprec" in request.options("require") or "+sip.src" in request.header("contact").lower()
        # An ordinary call that was routed here by mistake must fail at once, not be answered by silence.
        if not marked and parts.keys().isdisjoint(metadata.MEDIA_TYPES):
            raise _RefusalError(421, "the INVITE is not for a recording session", "Require: siprec")
        if "application/sdp" not in parts:
            raise _RefusalError(488, "the INVITE has no offer")
        if self._full:
            self._drop_idle_session(now)
        if self._full:
            raise _RefusalError(503, "too many calls")
        session = RecordingSession(request.call_id, link.local[0], self._config, self._calls, self._ports)
        session.cseq = request.cseq
        answer = self._negotiate(session, request, parts, link, now)
        self._sessions[dialog] = session
        return answer

    def _negotiate(
        self, session: RecordingSession, request: SipRequest, parts: dict[str, bytes], link: SipLink, now: float
    ) -> tuple[Sequence[str], str]:
        offer = self._description(parts)
        if offer is not None:
            offered = [media for media in offer if media.address[1]]
            # Refusing a later offer would lose its metadata too, which may say that another call has begun.
            if offered and not request.tag("to") and not any(media.usable for media in offered):
                cause = next((media.obstacle for media in offered if media.offers_audio), "offer has no audio")
                raise _RefusalError(488, f"cannot hear the caller: the {cause}")
            while not session.take_offer(offer, now):
                if not self._drop_idle_session(now, sparing=session):
                    raise _RefusalError(503, "no media port is free")
        self._take_metadata(session, parts, link, now)
        session.settle(now, may_open=offer is not None)
        if link.transport == "tls" and "sips:" in request.header("contact").lower():
            uri = f"sips:callerscope@{format_address(link.local)}"
        else:
            uri = f"sip:callerscope@{format_address(link.local)};transport={link.transport}"
        headers = (f"Contact: <{uri}>;+sip.srs", *_CAPABILITIES, *_session_timer(request))
        return headers, session.describe(offer) if offer is not None or request.method == "INVITE" else ""

    def _acknowledge(self, request: SipRequest, dialog: _Dialog, link: SipLink, now: float) -> None:
        if dialog in self._unacknowledged and self._unacknowledged[dialog].cseq == request.cseq:
            del self._unacknowledged[dialog]
            self._take_extras(self._sessions[dialog], request, link, now)

    def _take_extras(self, session: RecordingSession, request: SipRequest, link: SipLink, now: float) -> None:
        """The body of a request that must take effect whatever its body holds."""
        answer = None
        with suppress(_RefusalError):  # counted already
            parts = self._parts(request)
            self._take_metadata(session, parts, link, now)
            if request.method == "ACK" and (answer := self._description(parts)):
                session.take_answer(answer)
        session.settle(now, may_open=bool(answer))

    def _take_metadata(self, session: RecordingSession, parts: dict[str, bytes], link: SipLink, now: float) -> None:
        for data in (parts[kind] for kind in metadata.MEDIA_TYPES if kind in parts):
            try:
                session.take_metadata(data, now)
            except MalformedError as error:  # the audio is still worth having
                self._outbox.note(PhoneCounter.MALFORMED_METADATA, f"ignored from {link.peer[0]}: {error}")

    def _parts(self, request: SipRequest) -> dict[str, bytes]:
        if request.options("content-encoding") - {"identity"}:
            raise _RefusalError(415, "the body is compressed", "Accept-Encoding: identity")
        try:
            return body_parts(request)
        except MalformedError as error:
            self._outbox.counts[PhoneCounter.MALFORMED_SIP] += 1
            raise _RefusalError(400, str(error)) from error

    def _description(self, parts: dict[str, bytes]) -> list[Media] | None:
        try:
            return parse_sdp(parts["application/sdp"]) if "application/sdp" in parts else None
        except MalformedError as error:
            self._outbox.counts[PhoneCounter.MALFORMED_SDP] += 1
            raise _RefusalError(400, str(error)) from error

    def _drop_idle_session(self, now: float, sparing: RecordingSession | None = None) -> bool:
        """Makes room by forgetting the longest-silent abandoned session, and one with no call first."""
        idle = {key: each for key, each in self._sessions.items() if each.abandoned(now) and each is not sparing}
        if not idle:
            return False
        dialog = min(idle, key=lambda key: (bool(idle[key].call), idle[key].heard_at))
        had_call = bool(idle[dialog].call)
        idle[dialog].time_out(now)
        self._close(dialog, now)
        self._calls.tick(now, hurry=had_call)  # its call counts until its last audio has gone
        return True


def _session_timer(request: SipRequest) -> tuple[str, ...]:
    """RFC 4028. The client refreshes; asked to refresh, this server declines the timer instead."""
    value = request.header("session-expires")
    seconds = value.partition(";")[0].strip()
    offered = "timer" in request.options("supported") | request.options("require")
    if offered and seconds.isdecimal() and parameters(value).get("refresher", "uac").lower() == "uac":
        return f"Session-Expires: {seconds};refresher=uac", "Require: timer"
    return ()
