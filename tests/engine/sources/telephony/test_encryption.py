"""SRTP, and the reports that go back to the client."""

import base64
import re
import struct

import numpy as np
import pytest
from pylibsrtp import Policy

from engine.schema.events import Notice
from engine.sources.telephony.limits import MalformedError
from engine.sources.telephony.sdp import parse_sdp
from engine.sources.telephony.session import REPORT_SECONDS
from tests.engine.sources.telephony.client import (
    KEY,
    Dialog,
    crypto_line,
    emergency_metadata,
    offer,
    packets,
    sender_report,
    srtp_session,
)
from tests.engine.sources.telephony.rig import PEER, Rig

SOUND = np.full(3200, 0.25, np.float32)
OTHER_KEY = KEY[::-1]
OFFERED = ("127.0.0.1", 6000)


def secure(*lines, profile="RTP/SAVP"):
    return offer("sendonly", profile=profile, extra="".join(lines))


def answered(rig):
    tag, suite, key = re.search(r"a=crypto:(\d+) (\w+) inline:(\S+)", rig.sent[-1][0].decode()).groups()
    return int(tag), suite, base64.b64decode(key)


def heard(rig):
    rig.close()
    return np.count_nonzero(np.abs(rig.audio()[:, 0] - 0.25) < 0.01)


@pytest.mark.parametrize("mki", [b"", b"\0\0\0\7"], ids=["", "with MKI"])
@pytest.mark.parametrize(
    ("suite", "profile", "key_bytes", "tags"),
    [
        ("AES_CM_128_HMAC_SHA1_80", Policy.SRTP_PROFILE_AES128_CM_SHA1_80, 30, (10, 10)),
        ("AES_CM_128_HMAC_SHA1_32", Policy.SRTP_PROFILE_AES128_CM_SHA1_32, 30, (4, 10)),
        ("AEAD_AES_128_GCM", Policy.SRTP_PROFILE_AEAD_AES_128_GCM, 28, (0, 0)),
        ("AEAD_AES_256_GCM", Policy.SRTP_PROFILE_AEAD_AES_256_GCM, 44, (0, 0)),
    ],
)
def test_each_suite_in_both_directions(suite, profile, key_bytes, tags, mki):
    def with_mki(data, tag_bytes):
        return data[: len(data) - tag_bytes] + mki + data[len(data) - tag_bytes :]

    rig, dialog, key = Rig(), Dialog(), bytes(range(key_bytes))
    lines = crypto_line(suite="F8_128_HMAC_SHA1_80"), crypto_line(key, suite, "|2^31" + "|7:4" * bool(mki), tag=2)
    assert rig.ask(dialog, "INVITE", secure(*lines)) == 200
    tag, chosen, own_key = answered(rig)
    assert (tag, chosen, len(own_key)) == (2, suite, key_bytes) and own_key != key
    session = srtp_session(key, profile)
    rig.deliver(dialog.ports[0], with_mki(session.protect_rtcp(sender_report()), tags[1]))
    rig.play({dialog.ports[0]: [with_mki(session.protect(each), tags[0]) for each in packets(SOUND)]})
    rig.wait(REPORT_SECONDS / 2)
    report = srtp_session(own_key, profile, Policy.SSRC_ANY_INBOUND).unprotect_rtcp(rig.ports.reports[0][1])
    assert report[:2] == b"\x81\xc9" and heard(rig) == len(SOUND)


@pytest.mark.parametrize(
    "line",
    [
        crypto_line(KEY[1:]),
        crypto_line(rest=" UNENCRYPTED_SRTP"),
        crypto_line(rest=" UNAUTHENTICATED_SRTP"),
        crypto_line(rest=" KDR=1"),
        crypto_line(rest="|256:1"),
        crypto_line(rest="|1:129"),
        crypto_line(rest=f";inline:{base64.b64encode(OTHER_KEY).decode()}"),  # nothing tells the two apart
        "a=fingerprint:sha-256 00\r\n",
    ],
    ids=range(8),
)
def test_encryption_that_cannot_be_used_is_refused_and_named(line):
    rig = Rig()
    assert rig.ask(Dialog(), "INVITE", secure(line)) == 488
    assert "cannot hear the caller: the encryption" in rig.events(Notice)[0].text


def test_a_crypto_line_may_be_in_any_case_and_have_the_longest_key_identifier():
    line = crypto_line(suite="aes_cm_128_hmac_sha1_80", rest="|1:128 wsh=64").replace("inline", "INLINE")
    [media] = parse_sdp(secure(line).encode())
    assert (media.crypto.suite, media.crypto.keys) == ("AES_CM_128_HMAC_SHA1_80", {(1).to_bytes(128): KEY})


def test_a_stream_that_is_given_another_port_is_answered_with_another_key():
    rig, dialog = Rig(), Dialog()
    rig.ask(dialog, "INVITE", secure(crypto_line()))
    port, key = dialog.ports[0], answered(rig)[2]
    rig.ask(dialog, "INVITE", offer("sendonly", formats="4", profile="RTP/SAVP", extra=crypto_line()))
    rig.ask(dialog, "INVITE", secure(crypto_line()))
    assert dialog.ports[0] not in (0, port) and answered(rig)[2] != key


def test_keys_on_a_plain_profile_are_taken_up():
    rig, dialog = Rig(), Dialog()
    rig.ask(dialog, "INVITE", secure(crypto_line(), profile="RTP/AVP"))
    rig.play({dialog.ports[0]: list(map(srtp_session().protect, packets(SOUND)))})
    assert answered(rig) and heard(rig) == len(SOUND)


@pytest.mark.parametrize("in_ack", [False, True])
def test_a_refresh_keeps_the_roll_over_and_a_new_key_loses_nothing(in_ack):
    rig, dialog, first = Rig(), Dialog(), srtp_session()
    sent = packets(np.tile(SOUND, 3), sequence=65526)
    rig.ask(dialog, "INVITE", secure(crypto_line()))
    own = answered(rig)
    rig.play({dialog.ports[0]: list(map(first.protect, sent[:20]))})
    rig.ask(dialog, "INVITE", secure(crypto_line()))
    assert answered(rig) == own
    rig.play({dialog.ports[0]: list(map(first.protect, sent[20:35]))})
    rig.send(dialog.request("INVITE", None if in_ack else secure(crypto_line(OTHER_KEY))))
    rig.send(dialog.request("ACK", secure(crypto_line(OTHER_KEY)) if in_ack else None))
    rig.play({dialog.ports[0]: [*map(first.protect, sent[35:40]), *map(srtp_session(OTHER_KEY).protect, sent[40:])]})
    assert heard(rig) == 3 * len(SOUND)


def test_repeated_packets_are_passed_over_and_unprotected_ones_dropped():
    rig, dialog = Rig(), Dialog()
    rig.ask(dialog, "INVITE", secure(crypto_line()))
    rig.play({dialog.ports[0]: [each for each in map(srtp_session().protect, packets(SOUND)) for _ in range(2)]}, 0.01)
    for data in (*packets(SOUND, sequence=20, timestamp=3200)[:2], packets(SOUND, size=2000)[0]):
        with pytest.raises(MalformedError):
            rig.deliver(dialog.ports[0], data)
    assert heard(rig) == len(SOUND) and not rig.details().unheard


def test_a_wrong_key_is_said_and_no_key_is_ever_shown():
    rig, dialog = Rig(), Dialog()
    rig.ask(dialog, "INVITE", sdp := secure(crypto_line()), emergency_metadata())
    own_key, shown = answered(rig)[2], [parse_sdp(sdp.encode())]
    for data in map(srtp_session(OTHER_KEY).protect, packets(SOUND)):
        with pytest.raises(MalformedError) as refusal:
            rig.deliver(dialog.ports[0], data)
        shown.append(refusal.value)
    rig.wait(0.1)
    assert rig.details().unheard == "SRTP packets cannot be decrypted"
    text = repr([shown, rig.outbox.events])
    for key in (KEY, own_key):
        assert not any(form in text for form in (base64.b64encode(key).decode(), key.hex(), repr(key)[2:20]))


def test_a_report_says_what_came_and_echoes_the_senders_clock():
    rig, dialog = Rig(), Dialog()
    rig.ask(dialog, "INVITE", offer("sendonly"))
    rig.deliver(dialog.ports[0], sender_report(ssrc=9, clock=0x1111222233334444))
    sent = packets(SOUND, sequence=65530, ssrc=9)
    sent[5:10] = [None] * 5
    rig.play({dialog.ports[0]: sent})
    rig.wait(2 * REPORT_SECONDS + 1)
    (port, first, to), (_, second, _), *_ = rig.ports.reports
    kind, words, _, source, lost, highest, jitter, clock, delay = struct.unpack_from("!HH7I", first)
    assert (port, to, kind, words, source) == (dialog.ports[0], PEER, 0x81C9, 7, 9)
    assert (lost >> 24, lost & 0xFFFFFF, highest, jitter, clock) == (64, 5, 65549, 0, 0x22223333)
    assert delay / 65536 == pytest.approx(REPORT_SECONDS / 2, abs=0.03)
    assert first[32:36] == b"\x81\xca\0\6" and first[40:42] == b"\1\x10" and len(first) == 60
    assert second[:4] == b"\x80\xc9\0\1" and second[8:] == first[32:]


@pytest.mark.parametrize(
    ("source", "extra", "expected"),
    [
        (OFFERED, "", {("127.0.0.1", 6001)}),
        (OFFERED, "a=rtcp:7000 IN IP4 127.0.0.2\r\n", {("127.0.0.1", 7000)}),
        (OFFERED, "b=RR:0\r\n", set()),
        (PEER, "", set()),
    ],
)
def test_reports_go_only_to_a_peer_that_has_sent_from_the_address_it_offered(source, extra, expected):
    rig, dialog = Rig(), Dialog()
    rig.ask(dialog, "INVITE", offer("sendonly", extra=extra))
    rig.deliver(dialog.ports[0], packets(SOUND)[0], source)
    rig.wait(REPORT_SECONDS)
    assert {to for _, _, to in rig.ports.reports} == expected
