"""What must hold of each parser on any bytes at all. The property tests and the fuzzer both run these."""

from contextlib import suppress

import numpy as np
import pylibsrtp

from engine.schema.events import AudioArrived, CallEnded
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.limits import METADATA_ENTRIES, MalformedError
from engine.sources.telephony.metadata import Metadata, updated
from engine.sources.telephony.outbox import PhoneCounter
from engine.sources.telephony.parties import Parties, find_parties
from engine.sources.telephony.routing import first_routing, rerouted
from engine.sources.telephony.rtp import is_rtcp
from engine.sources.telephony.sdp import describe_media, describe_session, parse_sdp
from engine.sources.telephony.sip import Framer
from engine.sources.telephony.srtp import SrtpContext, parse_crypto
from tests.engine.sources.telephony import client
from tests.engine.sources.telephony.rig import PLAIN, Rig

NEXT = b"\xffNEXT"
"""Parts one input into several messages."""
_ENCODINGS = [("opus/48000/2", "stereo=0"), ("G729/8000", "annexb=yes")] + [
    (name, f"octet-align={aligned}") for name in ("AMR/8000", "AMR-WB/16000") for aligned in (0, 1)
]


def _ends_cleanly(rig):
    rig.close()
    assert not rig.counts[PhoneCounter.INTERNAL_ERRORS], rig.outbox.events
    assert sorted(event.key for event in rig.events(CallEnded)) == sorted(rig.keys())
    assert not rig.ports.receivers


def _framed(pieces):
    framer, messages = Framer(), []
    with suppress(MalformedError):
        for piece in pieces:
            messages.extend(framer.feed(piece))
    return messages


def check_sip(data):
    assert _framed([data]) == _framed([data[: len(data) // 3], data[len(data) // 3 :]])
    rig = Rig()
    for message in data.split(NEXT):
        rig.send(message)
        rig.wait(0.02)
    for response, _ in rig.sent:
        assert _framed([response]) in ([response], []), "a request must not be able to forge a second response"
        assert b"\n" not in response.replace(b"\r\n", b"")
    _ends_cleanly(rig)


def check_sdp(data):
    try:
        offer = parse_sdp(data)
    except MalformedError:
        return
    text = describe_session("127.0.0.1", 1, 1) + "".join(describe_media(each, 20000 * each.usable) for each in offer)
    for offered, answered in zip(offer, parse_sdp(text.encode("ascii")), strict=True):
        assert (answered.kind, answered.label, answered.offers_audio) == (offered.kind, offered.label, offered.usable)
        assert not offered.usable or (answered.codecs == offered.codecs and not answered.sending)
        if offered.crypto:
            assert parse_crypto(SrtpContext(offered.crypto).answer().partition(":")[2]).keys != offered.crypto.keys


def check_metadata(data):
    metadata, parties, routing = Metadata(), Parties(), None
    for document in data.split(NEXT):
        with suppress(MalformedError):
            metadata = updated(metadata, document)
        assert max(len(metadata.participants), len(metadata.streams)) <= METADATA_ENTRIES
        for labels in ("1", "12", "123", "23456"):
            parties = find_parties(metadata, {int(n): n for n in labels}, PhoneConfig(operators=("41??",)), parties)
            routing = (routing and rerouted(routing, parties)) or first_routing(parties)
            assert routing.channels and set(routing.channels.values()) <= set(range(routing.count))
            on_callers = {stream for stream, channel in routing.channels.items() if channel == routing.caller_channel}
            assert routing.ambiguous or on_callers <= {parties.caller_stream}
            assert parties.number.isprintable()
            assert not parties.line or parties.line.startswith("41"), "only an operator's number may be stored"


def check_rtp(data):
    rig = Rig()
    for message in data.split(NEXT):
        with suppress(MalformedError):
            rig.deliver(PLAIN, message)
        rig.wait(0.02 + 0.1 * (len(message) % 3))
    _ends_cleanly(rig)
    assert all(np.isfinite(event.samples).all() for event in rig.events(AudioArrived))


def _check_stream(data, sdp, wrap):
    rig, dialog = Rig(), client.Dialog()
    assert rig.ask(dialog, "INVITE", sdp) == 200
    for index, message in enumerate(data.split(NEXT)):
        for each in wrap(index, message):
            with suppress(MalformedError):
                rig.deliver(dialog.ports[0], each)
        rig.wait(0.02)
    rig.wait(2.6, step=1.3)  # for a report
    _ends_cleanly(rig)
    assert all(np.abs(event.samples).max() < 4 for event in rig.events(AudioArrived))


def check_payloads(data):
    """The first byte of each message picks its codec."""

    def wrap(index, message):
        payload_type = 96 + int.from_bytes(message[:1]) % len(_ENCODINGS)
        return [client.packet(payload_type, index, 160 * index, message[1:])]

    lines = "".join(f"a=rtpmap:{n} {name}\r\na=fmtp:{n} {fmtp}\r\n" for n, (name, fmtp) in enumerate(_ENCODINGS, 96))
    formats = " ".join(str(96 + n) for n in range(len(_ENCODINGS)))
    _check_stream(data, client.offer("sendonly", formats=formats, extra=lines).replace("rtpmap:101 t", ""), wrap)


def check_srtp(data):
    """Each message is sent as it is, and also encrypted, so that RTCP reaches its parser."""
    session = client.srtp_session()

    def wrap(_, message):
        with suppress(pylibsrtp.Error, ValueError):
            sealed = (session.protect_rtcp if is_rtcp(message) else session.protect)(message)
            yield sealed[:-10] + b"\1" + sealed[-10:]
        yield message

    _check_stream(data, client.offer("sendonly", profile="RTP/SAVP", extra=client.crypto_line(rest="|1:1")), wrap)


def _payloads():
    amr, wideband = [(7, "01" * 122), (8, "1" * 39), (15, "")], [(0, "0110" * 33), (14, "")]
    payloads = [
        client.opus_payloads(np.sin(np.arange(400, dtype=np.float32)))[0],
        bytes(range(22)),
        *(client.amr_payload(frames, aligned) for frames in (amr, wideband) for aligned in (False, True)),
    ]
    return [NEXT.join([bytes([index]) + payload] * 3) for index, payload in enumerate(payloads)]


def _session():
    dialog, both = client.Dialog(), client.offer("sendonly", "sendonly")
    timer = ("Require: siprec", "Supported: timer", "Session-Expires: 1800;refresher=uac", "Record-Route: <sip:p;lr>")
    return [
        dialog.request("INVITE", client.offer("sendonly"), client.emergency_metadata(), timer),
        dialog.request("ACK"),
        dialog.request("UPDATE", both, client.ORACLE),
        dialog.request("INVITE"),
        dialog.request("ACK", client.offer("inactive", None)),
        dialog.request("BYE", metadata=client.RIBBON),
    ]


def _traffic():
    tone = np.sin(np.arange(200, dtype=np.float32))
    others = [client.packet(101, 5, 200, b"\x01\x0a\x00\xa0"), client.packet(13, 6, 360, b"\x40")]
    padded = b"\xb1" + client.packet(8, 7, 520, bytes(4) + b"\xbe\xde\0\1" + bytes(24) + b"\0\2")[1:]
    changed = client.packets(tone, "G722", 65534, 2**32 - 80, ssrc=2, size=40)
    return [*client.packets(tone, size=40), *others, padded, *changed, client.goodbye(2)]


def _updates():
    left = '<participantsessionassoc participant_id="p911"><disassociate-time/></participantsessionassoc>'
    return [
        client.emergency_metadata(),
        client.rfc_metadata((client.OPERATOR, 2), mode="partial", extra=left),
        client.STOP,
    ]


_OFFERS = [
    client.offer("sendonly", None, "inactive"),
    client.offer("sendrecv", formats="96 18") + "a=rtpmap:96 G722/16000/1\r\nm=video 7000/2 RTP/SAVP 99\r\n",
    client.offer("sendonly", profile="RTP/SAVP", extra=client.crypto_line(rest="|2^31|1:4 WSH=64") + "a=rtcp:9\r\n"),
    client.offer("sendonly", formats="97 3", extra="a=rtpmap:97 AMR-WB/16000\r\na=fmtp:97 octet-align=1\r\n"),
]
_DOCUMENTS = [client.ORACLE, client.RIBBON, client.INTRADO, client.BROADWORKS, *_updates()]

PARSERS = {
    "sip": (check_sip, [NEXT.join(_session()), *_session(), client.Dialog().request("OPTIONS") + b"\r\n\r\n"]),
    "sdp": (check_sdp, [text.encode() for text in _OFFERS]),
    "metadata": (check_metadata, [NEXT.join(map(str.encode, _updates())), *map(str.encode, _DOCUMENTS)]),
    "rtp": (check_rtp, [NEXT.join(_traffic()), *_traffic()[4:9]]),
    "payloads": (check_payloads, _payloads()),
    "srtp": (check_srtp, [NEXT.join([*_traffic()[:3], client.sender_report(), *_traffic()[3:6]])]),
}
"""Each one's check, and well-formed inputs to start from."""
