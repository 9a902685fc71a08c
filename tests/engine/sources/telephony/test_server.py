"""Real sockets on loopback, the network process and the engine."""

import queue
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import numpy as np
import psutil
import pytest

from engine.errors import InputError
from engine.schema.events import CallEnded, CallEvent, Notice
from engine.schema.voices import Label, Role
from engine.service.service import CallService
from engine.service.state import CallBoard
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.server import PhoneSystem
from tests.calls import conversation
from tests.engine.sources.telephony.client import (
    CALLER,
    Dialog,
    emergency_metadata,
    exchange,
    offer,
    packets,
    rfc_metadata,
)
from tests.sound import eventually
from tests.support import MEDIA_PORTS

PATIENCE = 60


@contextmanager
def serving(model, config):
    """The phone system, with queues of its finished calls and its notices."""
    board, ended, notices = CallBoard(), queue.SimpleQueue(), queue.SimpleQueue()

    def fold(event):
        if isinstance(event, Notice):
            notices.put(event.text)
        elif isinstance(event, CallEvent) and (call := board.apply(event)) and isinstance(event, CallEnded):
            ended.put(call)

    with closing(CallService(model, fold)) as service:
        assert service.sources.serve(replace(config, media_ports=MEDIA_PORTS)).result() is None
        yield service.sources.phone, ended, notices


def self_signed(path):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout - -out -"
    path.write_bytes(subprocess.run(command.split(), check=True, capture_output=True).stdout)
    return str(path)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return self_signed(tmp_path_factory.mktemp("tls") / "both.pem") if shutil.which("openssl") else None


@pytest.fixture(scope="module")
def served(model, certificate):
    with serving(model, PhoneConfig("0", "0" if certificate else "", certificate or "")) as parts:
        yield parts


def connect(phone, transport, certificate=None):
    if transport == "TLS" and not certificate:
        pytest.skip("openssl is absent")
    connection = socket.socket(type=socket.SOCK_DGRAM if transport == "UDP" else socket.SOCK_STREAM)
    connection.settimeout(PATIENCE)
    if transport == "TLS":
        connection = ssl.create_default_context(cafile=certificate).wrap_socket(connection, server_hostname="localhost")
    connection.connect(phone.addresses["siprec_tls" if transport == "TLS" else "siprec"])
    return connection


def send(channels, ports, codec="PCMU", **numbering):
    """Faster than real time, but slowly enough for a small socket buffer."""
    streams = [packets(channel, codec, size=640, **numbering) for channel in channels.T]
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        for row in zip(*streams, strict=True):
            for data, port in zip(row, ports, strict=True):
                udp.sendto(data, ("127.0.0.1", port))
            time.sleep(0.002)


@pytest.mark.parametrize(("transport", "codec"), [("UDP", "PCMU"), ("TCP", "PCMA"), ("TLS", "G722")])
def test_the_caller_is_read_even_when_they_speak_first(served, certificate, man, woman, transport, codec):
    phone, ended, _ = served
    dialog = Dialog(transport, transport)
    with connect(phone, transport, certificate) as connection:
        assert exchange(connection, dialog, "INVITE", offer("sendonly", "sendonly"), emergency_metadata()) == 200
        send(conversation(man, woman, turn_seconds=3.5, turns=2), dialog.ports, codec)
        assert exchange(connection, dialog, "BYE") == 200
    call = ended.get(timeout=PATIENCE)
    result = call.timeline.result()
    assert (call.source_id, call.details.number, result.reading.label) == (transport, CALLER, Label.MALE)
    assert {(voice.channel, voice.role, voice.role_assumed) for voice in result.voices} == {
        (0, Role.CALLER, False),
        (1, Role.OPERATOR, False),
    }


@pytest.mark.parametrize("caller_label", [1, None], ids=["mixed", "the operator's own"])
def test_a_stream_with_only_the_operators_voice_gives_no_reading(served, woman, caller_label):
    phone, ended, _ = served
    dialog, metadata = Dialog(f"silent-{caller_label}"), rfc_metadata((CALLER, caller_label), ("911", 1))
    with connect(phone, "TCP") as connection:
        exchange(connection, dialog, "INVITE", offer("sendonly"), metadata)
        send(woman[:24000, None], dialog.ports)
        exchange(connection, dialog, "BYE")
    timeline = ended.get(timeout=PATIENCE).timeline
    assert timeline.voices and timeline.result().reading.label is Label.NO_SPEECH
    assert all(moment.voice is None for moment in timeline.readings)


def test_a_call_outlives_its_connection_and_another_peers_rubbish(served, man):
    phone, ended, _ = served
    dialog = Dialog("survivor")
    with connect(phone, "TCP") as connection:
        exchange(connection, dialog, "INVITE", offer("sendonly"))
        connection.sendall(b"\r\n\r\n")
        assert connection.recv(1 << 16).endswith(b"\r\n")
    with connect(phone, "TCP") as rubbish:
        rubbish.sendall(b"\x16\x03\x01\n\n")
        assert rubbish.recv(1) == b""
    send(man[:32000, None], dialog.ports)
    with connect(phone, "TCP") as connection:
        assert exchange(connection, dialog, "BYE") == 200
    assert ended.get(timeout=PATIENCE).timeline.result().reading.label is Label.MALE


def test_plain_sip_on_the_tls_port_is_reported(served, certificate):
    phone, _, notices = served
    connect(phone, "TLS", certificate).close()
    with socket.create_connection(phone.addresses["siprec_tls"], PATIENCE) as connection:
        connection.sendall(Dialog().request("OPTIONS"))
        assert any("TLS handshake" in notices.get(timeout=PATIENCE) for _ in range(9))


def test_with_client_certificates_only_a_known_client_is_answered(certificate, tmp_path):
    if not certificate:
        pytest.skip("openssl is absent")
    known, stranger = (self_signed(tmp_path / name) for name in ("known.pem", "stranger.pem"))
    notices = []
    phone = PhoneSystem(PhoneConfig(siprec_tls="0", certificate=certificate, client_ca=known), notices.append)
    phone.start()

    def status(own_certificate):
        context = ssl.create_default_context(cafile=certificate)
        if own_certificate:
            context.load_cert_chain(own_certificate)
        plain = socket.create_connection(phone.addresses["siprec_tls"], PATIENCE)
        with suppress(OSError, AssertionError), context.wrap_socket(plain, server_hostname="localhost") as connection:
            return exchange(connection, Dialog(transport="TLS"), "OPTIONS")

    try:
        assert [status(each) for each in (None, stranger, known)] == [None, None, 200]
    finally:
        phone.stop()
    assert sum("CERTIFICATE" in notice.text for notice in notices) == 2


def test_a_killed_network_process_is_reported_and_replaced_and_stopping_leaves_nothing(model):
    threads = set(threading.enumerate())
    with serving(model, PhoneConfig(siprec="0")) as (phone, ended, notices):
        with connect(phone, "TCP") as connection:
            exchange(connection, dialog := Dialog(), "INVITE", offer("sendonly"))
            send(np.zeros((1280, 1), np.float32), dialog.ports)
        deadline, first = time.monotonic() + PATIENCE, phone.addresses
        while not phone.counters.get("calls") and time.monotonic() < deadline:
            time.sleep(0.05)
        psutil.Process(phone.process.pid).kill()
        assert ended.get(timeout=PATIENCE).ending.interrupted
        assert "stopped unexpectedly" in notices.get(timeout=PATIENCE)
        while phone.addresses is first and time.monotonic() < deadline:
            time.sleep(0.05)
        with connect(phone, "TCP") as connection:
            assert exchange(connection, Dialog("in-progress"), "INVITE", offer("sendonly")) == 200
    assert ended.get_nowait().source_id == "in-progress"
    assert phone.process.pid is None
    eventually(lambda: set(threading.enumerate()) <= threads)


def test_a_port_in_use_and_a_bad_certificate_are_named(served, tmp_path):
    (tmp_path / "bad.pem").write_text("not a certificate")
    taken = str(served[0].addresses["siprec"][1])
    for config, words in (
        (PhoneConfig(siprec=taken), f"cannot listen on {taken}"),
        (PhoneConfig(siprec_tls="0", certificate=str(tmp_path / "bad.pem")), "bad.pem"),
        (PhoneConfig(siprec="0", siprec_tls="0", client_ca="ca.pem"), "guard only TLS"),
    ):
        with pytest.raises(InputError, match=words):
            PhoneSystem(config, print).start()
