import re

import numpy as np
import pytest

from engine.schema.events import (
    CallDetails,
    CallEnded,
    CallOpened,
    DetailsChanged,
    Notice,
    SidesChanged,
)
from engine.schema.voices import CallSetup, Sides
from engine.sources.telephony.limits import CALLS
from engine.sources.telephony.outbox import PhoneCounter
from engine.sources.telephony.payloads import STATIC_CODECS
from engine.sources.telephony.session import HELD_END_SECONDS, SILENT_END_SECONDS
from engine.sources.telephony.stream import RtpStream
from tests.engine.sources.telephony.client import (
    CALLER,
    ORACLE,
    Dialog,
    emergency_metadata,
    offer,
    packets,
    rfc_metadata,
)
from tests.engine.sources.telephony.rig import PEER, Rig

BOTH, HELD = offer("sendonly", "sendonly"), offer("inactive", "inactive")
SOUND = np.full(3200, 0.25, np.float32)


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    assert not rig.counts[PhoneCounter.INTERNAL_ERRORS], rig.events(Notice)
    assert not any(CALLER in notice.text for notice in rig.events(Notice))


@pytest.fixture
def dialog():
    return Dialog()


def last_response(rig):
    return rig.sent[-1][0].decode()


def version(rig):
    return int(re.search(r"^o=\S+ \d+ (\d+)", last_response(rig), re.MULTILINE)[1])


def test_a_whole_call(rig, dialog):
    assert rig.ask(dialog, "INVITE", BOTH, ORACLE) == 200
    assert last_response(rig).count("a=recvonly\r\na=label:") == 2 and ";+sip.srs" in last_response(rig)
    rig.play({dialog.ports[0]: packets(SOUND), dialog.ports[1]: packets(-SOUND, "PCMA")})
    assert rig.ask(dialog, "BYE") == 200
    rig.wait(0.1)
    (opened,) = rig.events(CallOpened)
    assert (opened.source_id, opened.line, opened.setup) == ("call-1", "Line 1", CallSetup(8000, 2, Sides.BOTH))
    assert rig.events(SidesChanged) == [SidesChanged(opened.key, Sides.BOTH, 1)]
    assert rig.events(DetailsChanged)[-1].details == CallDetails(CALLER, "µ-law / A-law", 0)
    assert rig.audio().sum(axis=0) == pytest.approx([800, -800], rel=0.04)
    assert rig.outbox.events[-1] == CallEnded(opened.key) and not rig.ports.receivers


def test_retransmissions_get_the_same_response_and_one_call(rig, dialog):
    for method in ("INVITE", "BYE"):
        request = dialog.request(method, BOTH)
        assert dialog.read(first := rig.send(request)) == 200
        assert rig.send(request) == first
    assert len(rig.events(CallOpened)) == 1


def test_the_answer_is_repeated_until_it_is_acknowledged(rig, dialog):
    rig.send(dialog.request("INVITE", BOTH))
    rig.wait(3.6)
    assert len(rig.sent) == 4  # at 0, 0.5, 1.5 and 3.5 s
    rig.send(dialog.request("ACK"))
    rig.wait(10, step=1)
    assert len(rig.sent) == 4


def test_a_response_goes_to_the_port_in_via_unless_rport_is_asked_for(rig, dialog):
    rig.send(dialog.request("OPTIONS"))
    rig.send(dialog.request("OPTIONS").replace(b"127.0.0.1:5070;rport", b"elsewhere.example:5070"))
    assert [to for _, to in rig.sent] == [PEER, (PEER[0], 5070)]


def test_hold_outlasts_the_media_timeout_and_nothing_is_heard_during_it(rig, dialog):
    rig.ask(dialog, "INVITE", BOTH)
    ports, first_version = dialog.ports, version(rig)
    rig.ask(dialog, "INVITE", BOTH)
    assert version(rig) == first_version
    rig.ask(dialog, "INVITE", HELD)
    assert last_response(rig).count("a=inactive") == 2 and version(rig) == first_version + 1
    rig.play({ports[0]: packets(SOUND)})
    rig.wait(2 * SILENT_END_SECONDS, step=0.5)
    assert not rig.events(CallEnded) and not rig.audio().any()
    rig.ask(dialog, "INVITE", BOTH)
    rig.play({ports[0]: packets(SOUND, "G722", ssrc=2)})
    rig.close()
    assert dialog.ports == ports and len(rig.events(CallOpened)) == 1
    assert np.flatnonzero(rig.audio()[:, 0])[0] / 8000 == pytest.approx(2 * SILENT_END_SECONDS + 0.4, abs=0.1)


def test_a_re_invite_without_an_offer_resumes_through_its_ack(rig, dialog):
    rig.ask(dialog, "INVITE", HELD)
    assert not rig.events(CallOpened)
    rig.send(dialog.request("INVITE"))
    assert last_response(rig).count("a=recvonly") == 2
    rig.send(dialog.request("ACK", BOTH))
    assert len(rig.events(CallOpened)) == 1


@pytest.mark.parametrize("method", ["UPDATE", "INVITE", "INFO", "BYE"])
def test_late_metadata_sets_the_roles(rig, dialog, method):
    rig.ask(dialog, "INVITE", BOTH)
    rig.wait(0.1)
    assert rig.ask(dialog, method, metadata=ORACLE) == 200
    rig.wait(0.1)
    assert [(e.sides, e.caller_channel) for e in rig.events(SidesChanged)] == [(Sides.UNKNOWN, None), (Sides.BOTH, 1)]


def test_once_both_streams_flow_a_lone_voice_is_not_taken_for_the_caller(rig, dialog):
    rig.ask(dialog, "INVITE", BOTH)
    rig.play({dialog.ports[0]: packets(SOUND)})
    assert rig.events(SidesChanged)[-1].sides is Sides.UNKNOWN
    rig.play({dialog.ports[1]: packets(0 * SOUND)})
    assert rig.events(SidesChanged)[-1].sides is Sides.BOTH


@pytest.mark.parametrize(("sdp", "seconds"), [(BOTH, SILENT_END_SECONDS), (HELD, HELD_END_SECONDS)])
def test_a_call_ends_without_a_bye_and_later_audio_is_another_call(rig, dialog, sdp, seconds):
    rig.ask(dialog, "INVITE", BOTH)
    rig.ask(dialog, "UPDATE", sdp)
    rig.wait(seconds + 2, step=2)
    assert rig.ended() == [0] and rig.counts[PhoneCounter.ENDED_WITHOUT_BYE] == 1
    rig.ask(dialog, "UPDATE", BOTH)
    assert [each.source_id for each in rig.events(CallOpened)] == ["call-1", "call-1#2"]
    assert all(data.startswith(b"SIP/2.0 200") for data, _ in rig.sent)


def test_a_persistent_session_parts_its_calls_but_a_transfer_is_one_call(rig, dialog):
    rig.ask(dialog, "INVITE", BOTH, emergency_metadata())
    rig.ask(dialog, "UPDATE", metadata=rfc_metadata((CALLER, 1), ("4102", 2), session="transfer"))
    rig.play({dialog.ports[0]: packets(SOUND)})
    assert len(rig.events(CallOpened)) == 1
    rig.ask(dialog, "UPDATE", metadata=rfc_metadata(("+15550199", 1), ("911", 2), session="next"))
    rig.play({dialog.ports[0]: packets(-SOUND, sequence=20, timestamp=3200)})
    assert rig.audio(0).min() == 0 and rig.audio(1).max() == 0 and rig.audio(1).any()


def test_the_second_partys_stream_may_come_later(rig, dialog):
    rig.ask(dialog, "INVITE", offer("sendonly"), rfc_metadata((CALLER, 1), ("911", None)))
    rig.ask(dialog, "INVITE", BOTH, emergency_metadata())
    rig.play({dialog.ports[1]: packets(SOUND)})
    assert len(rig.events(CallOpened)) == 1 and rig.audio()[:, 1].any()


def test_a_mixed_stream_beside_the_callers_own_is_left_out(rig, dialog):
    metadata = rfc_metadata((CALLER, 1), ("911", 2), extra='<stream stream_id="all"><label>3</label></stream>')
    rig.ask(dialog, "INVITE", offer(*["sendonly"] * 3), metadata.replace("</send>", "</send><send>all</send>"))
    rig.play({port: packets(SOUND) for port in dialog.ports})
    assert rig.audio().any(axis=0).tolist() == [True, True] and rig.audio().max() < 0.3


@pytest.mark.parametrize(
    ("method", "sdp", "headers", "status"),
    [
        ("INVITE", BOTH, (), 421),
        ("INVITE", BOTH, ("Require: siprec, 100rel",), 420),
        ("INVITE", None, ("Require: siprec",), 488),
        ("INVITE", offer("sendonly", formats="3 101"), ("Require: siprec",), 488),
        ("INVITE", offer("sendonly", profile="RTP/SAVP"), ("Require: siprec",), 488),
        ("INVITE", "nonsense", ("Require: siprec",), 400),
        ("INVITE", BOTH, ("Require: siprec", "Content-Encoding: gzip"), 415),
        ("BYE", None, (), 481),
        ("CANCEL", None, (), 481),
        ("REGISTER", None, (), 405),
        ("OPTIONS", None, (), 200),
    ],
    ids=range(11),
)
def test_requests_that_open_no_call(rig, dialog, method, sdp, headers, status):
    assert rig.ask(dialog, method, sdp, headers=headers) == status
    assert not rig.events(CallOpened) and not rig.ports.receivers


def test_bad_input_is_counted_and_leaves_the_call_as_it_was(rig, dialog):
    assert rig.ask(dialog, "INVITE", BOTH, f"<recording>{CALLER}") == 200
    assert rig.send(f"INVITE {CALLER}\r\n\r\n".encode()) is None
    assert rig.ask(dialog, "INVITE", "v=0\r\nm=audio") == 400
    dialog.cseq = 0
    assert rig.ask(dialog, "UPDATE", HELD) == 500
    dialog.cseq, dialog.to_tag = 9, ";tag=guessed"
    assert rig.ask(dialog, "BYE") == 481
    rig.play({dialog.ports[0]: packets(SOUND)})
    assert rig.audio().any() and not rig.events(CallEnded)
    assert [
        rig.counts[each]
        for each in (PhoneCounter.MALFORMED_METADATA, PhoneCounter.MALFORMED_SIP, PhoneCounter.MALFORMED_SDP)
    ] == [1] * 3


def test_the_client_is_left_to_refresh_a_session_timer(rig, dialog):
    rig.ask(dialog, "INVITE", BOTH, ORACLE, headers=("Supported: timer", "Session-Expires: 1800"))
    assert "Session-Expires: 1800;refresher=uac" in last_response(rig)
    rig.ask(dialog, "UPDATE", headers=("Supported: timer", "Session-Expires: 1800;refresher=uas"))
    assert "Session-Expires" not in last_response(rig) and last_response(rig).endswith("Content-Length: 0\r\n\r\n")


def test_at_the_limit_calls_are_refused_until_abandoned_ones_have_ended(rig):
    statuses = [rig.ask(Dialog(f"call-{index}"), "INVITE", BOTH) for index in range(CALLS + 1)]
    assert statuses == [200] * CALLS + [503]
    rig.now += SILENT_END_SECONDS
    rig.wait(0.1)
    assert rig.ask(Dialog("later"), "INVITE", BOTH) == 200


def test_too_few_ports_refuse_the_call_and_hold_none(rig, dialog):
    rig.ports.most = 1
    assert rig.ask(dialog, "INVITE", BOTH) == 503
    assert not rig.ports.receivers


def test_a_fault_in_one_call_leaves_the_others(monkeypatch):
    rig, first, second = Rig(), Dialog("first"), Dialog("second")
    for dialog in (first, second):
        rig.ask(dialog, "INVITE", offer("sendonly"))
    take = RtpStream.take
    monkeypatch.setattr(
        RtpStream, "take", lambda self, count: 1 / 0 if self.codec is STATIC_CODECS[8] else take(self, count)
    )
    rig.play({first.ports[0]: packets(SOUND, "PCMA"), second.ports[0]: packets(SOUND)})
    assert rig.events(CallEnded) == [CallEnded(rig.keys()[0], interrupted=True)] and rig.audio(1).any()
    assert "ZeroDivisionError" in rig.events(Notice)[0].text


def test_the_wait_for_a_bye_that_never_comes_is_no_part_of_the_call(rig, dialog):
    rig.ask(dialog, "INVITE", BOTH)
    rig.play({dialog.ports[0]: packets(SOUND)})
    rig.wait(HELD_END_SECONDS + 2, step=2)
    assert [event.end_sample for event in rig.events(CallEnded)] == [pytest.approx(len(SOUND), abs=160)]
