"""The process that faces the network. It reports where it listens, and then batches of events, until it is stopped.

Reading a socket lets go of the GIL, and beside a busy analysis each packet would wait to get it back. So packets are
handled here, and the service's process gets one message for all of them.
"""

import asyncio
import sys
import threading
import time
from contextlib import closing, suppress

from engine.errors import InputError
from engine.sources.telephony.addresses import Address, AllowList, binding, parse_media_ports
from engine.sources.telephony.call import OpenCalls
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.outbox import Outbox
from engine.sources.telephony.plain import PlainRtp
from engine.sources.telephony.ports import Gate, MediaPorts
from engine.sources.telephony.signalling import Signalling
from engine.sources.telephony.transports import Transports, tls_context
from engine.workers import Parent, Stopped

_TICK_SECONDS, _CROWDED_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.02, 0.04, 0.1
_OPEN_FILES = 1024  # macOS starts at 256


class PhoneNetwork:
    """Everything between the sockets and the events, driven by `tick`."""

    def __init__(self, config: PhoneConfig) -> None:
        self.outbox = Outbox()
        self.gate = Gate(AllowList(config.allow), self.outbox)
        self.calls = OpenCalls(self.outbox)
        self.ports = MediaPorts(parse_media_ports(config.media_ports), self.gate, self.outbox)
        self.signalling = Signalling(config, self.calls, self.ports)
        self.plain = PlainRtp(self.calls, config.sides)

    def tick(self, now: float) -> None:
        self.ports.poll(now)
        self.signalling.tick(now)
        self.plain.tick(now)
        self.calls.tick(now)

    def close(self, now: float) -> None:
        self.ports.poll(now)
        self.signalling.close(now)
        self.plain.close(now)
        self.calls.tick(now, hurry=True)
        self.ports.close()


def _listen(config: PhoneConfig, exchange: PhoneNetwork, transports: Transports) -> dict[str, Address]:
    """The addresses that were bound, by the name of the setting."""
    if config.client_ca and (config.siprec or config.rtp):
        raise InputError("client certificates guard only TLS, so turn the SIPREC and plain RTP addresses off")
    bound = {}
    if config.siprec:
        with binding(config.siprec) as address:
            bound["siprec"] = transports.listen_tcp(address)
            transports.listen_udp(bound["siprec"])
    if config.siprec_tls:
        with binding(config.siprec_tls) as address:
            tls = tls_context(config.certificate, config.key, config.client_ca)
            bound["siprec_tls"] = transports.listen_tcp(address, tls)
    if config.rtp:
        with binding(config.rtp) as address:
            bound["rtp"] = exchange.ports.listen(address, exchange.plain.receiver)
    return bound


async def _serve(parent: Parent, config: PhoneConfig, stop: threading.Event) -> None:
    exchange = PhoneNetwork(config)
    outbox = exchange.outbox
    with closing(Transports(exchange.signalling, exchange.gate, outbox)) as transports:
        parent.send(_listen(config, exchange, transports))
        while not stop.is_set():
            exchange.tick(now := time.monotonic())
            if outbox.events:
                parent.send((outbox.take(), outbox.totals()))
            calls = exchange.calls
            period = _CROWDED_TICK_SECONDS if calls.crowded else _TICK_SECONDS if len(calls) else _IDLE_TICK_SECONDS
            await asyncio.sleep(now + period - time.monotonic())
        exchange.close(time.monotonic())
        parent.send((outbox.take(), outbox.totals()))


def serve(parent: Parent, config: PhoneConfig) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _OPEN_FILES), hard))
    stop = threading.Event()

    def await_stop() -> None:
        with suppress(Stopped):
            parent.receive()
        stop.set()

    threading.Thread(target=await_stop, daemon=True).start()
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(_serve(parent, config, stop))
