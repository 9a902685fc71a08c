"""What must hold of each parser on any bytes at all. The property tests and the fuzzer both run these."""

from contextlib import suppress

import numpy as np

from engine.schema.events import AudioArrived, CallEnded
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.limits import METADATA_ENTRIES, MalformedError
from engine.sources.telephony.metadata import Metadata, updated
from engine.sources.telephony.outbox import Count
from engine.sources.telephony.parties import Parties, find_parties
from engine.sources.telephony.sdp import describe_media, describe_session, parse_sdp
from engine.sources.telephony.sip import Framer
from tests.engine.sources.telephony import client
from tests.engine.sources.telephony.rig import PLAIN, Rig

NEXT = b"\xffNEXT"
"""Parts one input into several messages."""


def _ends_cleanly(rig):
    rig.close()
    assert not rig.counts[Count.INTERNAL_ERRORS], rig.outbox.events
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
    text = describe_session("127.0.0.1", 1, 1) + describe_media(offer, [20000 * media.usable for media in offer])
    for offered, answered in zip(offer, parse_sdp(text.encode("ascii")), strict=True):
        assert (answered.kind, answered.label, answered.usable) == (offered.kind, offered.label, offered.usable)
        assert not answered.usable or (answered.codecs == offered.codecs and not answered.sending)


def check_metadata(data):
    metadata, parties = Metadata(), Parties()
    for document in data.split(NEXT):
        with suppress(MalformedError):
            metadata = updated(metadata, document)
        assert max(len(metadata.participants), len(metadata.streams)) <= METADATA_ENTRIES
        for labels in (["1"], ["1", "2"], ["1", "2", "3"]):
            parties = find_parties(metadata, labels, PhoneConfig(operators=("41??",)), parties)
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
    return [client.emergency_metadata(), client.rfc_metadata((client.OPERATOR, 2), mode="partial", extra=left)]


_OFFERS = [
    client.offer("sendonly", None, "inactive"),
    client.offer("sendrecv", formats="96 18") + "a=rtpmap:96 G722/16000/1\r\nm=video 7000/2 RTP/SAVP 99\r\n",
]
_DOCUMENTS = [client.ORACLE, client.RIBBON, client.INTRADO, *_updates()]

PARSERS = {
    "sip": (check_sip, [NEXT.join(_session()), *_session(), client.Dialog().request("OPTIONS") + b"\r\n\r\n"]),
    "sdp": (check_sdp, [text.encode() for text in _OFFERS]),
    "metadata": (check_metadata, [NEXT.join(map(str.encode, _updates())), *map(str.encode, _DOCUMENTS)]),
    "rtp": (check_rtp, [NEXT.join(_traffic()), *_traffic()[4:9]]),
}
"""Each one's check, and well-formed inputs to start from."""
