"""A real media proxy, on loopback, forks an encrypted copy of a call. The test is the SIP proxy and both phones."""

import itertools
import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import pytest

from engine.schema.voices import Label, Role
from engine.sources.telephony.config import PhoneConfig
from tests.calls import conversation
from tests.engine.sources.telephony.client import CALLER, Dialog, numbered, opus_payloads, packets, rfc_metadata
from tests.engine.sources.telephony.test_server import PATIENCE, connect, serving
from tests.sound import eventually

pytestmark = pytest.mark.skipif(not shutil.which("rtpengine"), reason="rtpengine is absent")

FORMATS = "3 96 8 101\r\na=rtpmap:96 opus/48000/2\r\na=rtpmap:101 telephone-event/8000\r\na=fmtp:101 0-16"
"""GSM comes first, and cannot be decoded."""


def udp_socket():
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    return udp


@pytest.fixture
def rtpengine():
    """A function that sends a command of its control protocol, and returns the reply."""
    with udp_socket() as probe:
        address = probe.getsockname()
    command = "rtpengine --config-file=none --table=-1 --interface=127.0.0.1 --foreground --log-stderr --log-level=4"
    command += f" --num-threads=1 --port-min=21000 --port-max=21999 --listen-ng=127.0.0.1:{address[1]}"
    cookies = itertools.count()

    def ask(name, **arguments):
        cookie = f"{next(cookies)} ".encode()
        control.sendto(cookie + json.dumps({"command": name, "call-id": "call", **arguments}).encode(), address)
        while not (reply := control.recv(1 << 16)).startswith(cookie):
            pass
        reply = json.loads(reply.removeprefix(cookie))
        assert reply["result"] != "error", reply
        return reply

    def answers():
        with suppress(OSError):
            return ask("ping")

    with subprocess.Popen(command.split()) as daemon, udp_socket() as control:
        try:
            control.settimeout(0.2)
            eventually(answers, PATIENCE)
            control.settimeout(PATIENCE)
            yield ask
        finally:
            daemon.kill()


def description(phone):
    """Its RTCP shares its port, so that nothing is sent to a port that is not the test's."""
    port = phone.getsockname()[1]
    head = "v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\n"
    return f"{head}m=audio {port} RTP/AVP {FORMATS}\r\na=rtcp:{port}\r\n"


def media_address(reply):
    return "127.0.0.1", int(re.search(r"m=audio (\d+)", reply["sdp"])[1])


def test_an_encrypted_call_is_read_rightly(rtpengine, model, man, woman):
    sound, dialog = conversation(woman, man, turn_seconds=3.5, turns=2), Dialog("forked", "TCP")
    with ExitStack() as stack:
        phone, ended, notices = stack.enter_context(serving(model, PhoneConfig(siprec="0")))
        caller, operator = (stack.enter_context(udp_socket()) for _ in range(2))
        tags = {"from-tag": "caller", "ICE": "remove"}
        operator_to = media_address(rtpengine("offer", sdp=description(caller), **tags))
        caller_to = media_address(rtpengine("answer", sdp=description(operator), **tags, **{"to-tag": "operator"}))
        secure = {"from-tags": ["caller", "operator"], "transport-protocol": "RTP/SAVP", "DTLS": "off"}
        fork = rtpengine("subscribe request", flags=["SIPREC"], **secure)
        assert fork["sdp"].count("RTP/SAVP") == 2

        connection = stack.enter_context(connect(phone, "TCP"))
        labels = {each["tag"]: each["medias"][0]["label"] for each in fork["tag-medias"]}
        metadata = rfc_metadata((CALLER, labels["caller"]), ("911", labels["operator"]))
        connection.sendall(dialog.request("INVITE", fork["sdp"], metadata))
        response = connection.recv(1 << 16)
        assert dialog.read(response) == 200
        connection.sendall(dialog.request("ACK"))
        rtpengine("subscribe answer", sdp=response.decode().partition("\r\n\r\n")[2], **{"to-tag": fork["to-tag"]})

        speech = numbered(96, opus_payloads(sound[:, 1], 60), 2880), packets(sound[:, 0], "PCMA", ssrc=2, size=480)
        for callers, operators in zip(*speech, strict=False):
            caller.sendto(callers, caller_to)
            operator.sendto(operators, operator_to)
            time.sleep(0.012)

        def reports_accepted():
            medias = rtpengine("query")["tags"][fork["to-tag"]]["medias"]
            counts = [media["streams"][1]["stats"] for media in medias]
            return all(each["packets"] and not each["errors"] for each in counts)

        eventually(reports_accepted)
        connection.sendall(dialog.request("BYE"))
        call = ended.get(timeout=PATIENCE)
        rtpengine("delete", **tags)
    result = call.timeline.result()
    assert (result.reading.label, call.details.codec, call.details.loss) == (Label.MALE, "Opus / A-law", 0)
    assert {(voice.channel, voice.role) for voice in result.voices} == {(0, Role.CALLER), (1, Role.OPERATOR)}
    assert notices.empty()
