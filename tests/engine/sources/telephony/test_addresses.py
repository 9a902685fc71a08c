import asyncio
import socket
import time
from contextlib import closing

import numpy as np
import pytest

from engine.errors import InputError
from engine.schema.events import Notice, Origin
from engine.sources.telephony import addresses
from engine.sources.telephony.addresses import AllowList, parse_address, parse_media_ports
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.network import PhoneNetwork
from engine.sources.telephony.outbox import PhoneCounter
from engine.sources.telephony.transports import Transports
from tests.engine.sources.telephony.client import Dialog, offer, packets


def test_it_is_off_by_default_and_a_port_alone_means_loopback():
    assert not PhoneConfig().enabled
    assert parse_address("5060") == parse_address(":5060") == parse_address("localhost:5060") == ("127.0.0.1", 5060)
    assert parse_address("[::1]:5060") == ("::1", 5060)
    assert list(parse_media_ports("20001-20005")) == [20002, 20004]


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *((parse_address, text) for text in ("host", "::1:5060", "host:65536", "192.0.2.1")),
        *((parse_media_ports, text) for text in ("20000", "30000-20000", "80-90", "65000-70000")),
        (lambda text: AllowList([text]), "sbc.example"),
    ],
)
def test_a_bad_setting_is_named(parse, text):
    with pytest.raises(InputError, match=text):
        parse(text)


def test_only_loopback_and_listed_peers_are_allowed():
    hosts = ["127.0.0.9", "::1", "192.0.2.7", "198.51.100.1", "2001:db8::1", "198.51.100.2", "192.0.3.7"]
    assert list(filter(AllowList([]).allows, hosts)) == hosts[:2]
    assert list(filter(AllowList(["192.0.2.1/24", "198.51.100.1", "2001:db8::/32"]).allows, hosts)) == hosts[:5]


def test_a_peer_that_is_not_allowed_is_ignored_on_every_socket(monkeypatch):
    monkeypatch.setattr(addresses, "_LOOPBACK", ())  # makes a stranger of this machine
    invite = Dialog().request("INVITE", offer("sendonly"))

    async def knock(exchange, udp):
        with closing(Transports(exchange.signalling, exchange.gate, exchange.outbox)) as transports:
            sip = transports.listen_tcp(("127.0.0.1", 0))
            transports.listen_udp(sip)
            media = exchange.ports.listen(("127.0.0.1", 0), exchange.plain.receiver)
            udp.sendto(invite, sip)
            for data in packets(np.zeros(480, np.float32)):
                udp.sendto(data, media)
            with socket.create_connection(sip, 30) as tcp:
                async with asyncio.timeout(30):
                    while exchange.outbox.counts[PhoneCounter.NOT_ALLOWED] < 5:
                        exchange.tick(time.monotonic())
                        await asyncio.sleep(0.01)
                assert tcp.recv(1) == b""

    exchange = PhoneNetwork(PhoneConfig())
    with socket.socket(type=socket.SOCK_DGRAM) as udp, asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(knock(exchange, udp))
    exchange.close(0)
    assert +exchange.outbox.counts == {PhoneCounter.NOT_ALLOWED: 5}
    assert Notice(Origin.PHONE, "ignored 127.0.0.1, which is not an allowed peer") in exchange.outbox.events


def test_a_socket_bound_to_every_address_names_the_one_that_its_peer_can_reach():
    assert addresses.own_host("0.0.0.0", ("127.0.0.1", 5060)) == "127.0.0.1"
