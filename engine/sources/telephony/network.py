"""The process that faces the network. It reads a `PhoneConfig`, and writes lists of events until its input closes.

Reading a socket lets go of the GIL, and beside a busy engine each packet would wait to get it back. So packets are
handled here, and the engine's process gets one message for all of them.
"""

import asyncio
import os
import pickle
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from engine.errors import InputError
from engine.sources.telephony.addresses import Address, AllowList, family_of, parse_address, parse_media_ports
from engine.sources.telephony.call import Calls
from engine.sources.telephony.config import PhoneConfig
from engine.sources.telephony.events import Count, Outbox, Totals
from engine.sources.telephony.plain import PlainRtp
from engine.sources.telephony.ports import Gate, MediaPorts
from engine.sources.telephony.signalling import Signalling
from engine.sources.telephony.transports import Transports, tls_context

_TICK_SECONDS = 0.02
_IDLE_TICK_SECONDS = 0.1
_TOTALS_SECONDS = 0.5
_OPEN_FILES = 1024  # macOS starts at 256


class Exchange:
    """Everything between the sockets and the events, driven by `tick`."""

    def __init__(self, config: PhoneConfig) -> None:
        self.outbox = Outbox()
        self.gate = Gate(AllowList(config.allow), self.outbox)
        self.calls = Calls(self.outbox)
        self.ports = MediaPorts(parse_media_ports(config.media_ports), self.gate, self.outbox)
        self.signalling = Signalling(config, self.calls, self.ports)
        self.plain = PlainRtp(self.calls, config.sides)
        self._totals, self._totalled_at = Totals({}), 0.0

    def tick(self, now: float) -> None:
        self.ports.poll(now)
        self.signalling.tick(now)
        self.plain.tick(now)
        self.calls.tick(now)
        if now - self._totalled_at >= _TOTALS_SECONDS:
            self._total(now)

    def close(self, now: float) -> None:
        self.ports.poll(now)
        self.signalling.close(now)
        self.plain.close(now)
        self.calls.tick(now, hurry=True)
        self.ports.close()
        self._total(now)

    def _total(self, now: float) -> None:
        self._totalled_at = now
        totals = Totals({str(count): self.outbox.counts[count] for count in Count})
        if totals != self._totals:
            self._totals = totals
            self.outbox.events.append(totals)


def _listen(config: PhoneConfig, exchange: Exchange, transports: Transports) -> dict[str, Address]:
    def siprec(address: Address) -> Address:
        address = transports.listen_tcp(address)
        transports.listen_udp(address)
        return address

    def siprec_tls(address: Address) -> Address:
        return transports.listen_tcp(address, tls_context(config.certificate, config.key))

    def rtp(address: Address) -> Address:
        return exchange.ports.listen(address, exchange.plain.receiver)

    bound = {}
    for listen, text in ((siprec, config.siprec), (siprec_tls, config.siprec_tls), (rtp, config.rtp)):
        if text:
            host, port = parse_address(text)
            try:
                host = str(socket.getaddrinfo(host, port, family_of(host))[0][4][0])
                bound[listen.__name__] = listen((host, port))
            except (OSError, UnicodeError) as error:
                cause = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
                raise InputError(f"cannot listen on {text}: {cause}") from error
    return bound


async def _serve(config: PhoneConfig, report: Callable[[object], None], stop: threading.Event) -> None:
    exchange = Exchange(config)
    with closing(Transports(exchange.signalling, exchange.gate, exchange.outbox)) as transports:
        report(_listen(config, exchange, transports))
        while not stop.is_set():
            exchange.tick(time.monotonic())
            if events := exchange.outbox.take():
                report(events)
            await asyncio.sleep(_TICK_SECONDS if len(exchange.calls) else _IDLE_TICK_SECONDS)
        exchange.close(time.monotonic())
        report(exchange.outbox.take())


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # the parent ends the calls in good order
        signal.signal(number, signal.SIG_IGN)
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, _OPEN_FILES), hard))
    config, stop = pickle.load(sys.stdin.buffer), threading.Event()

    def await_end() -> None:
        os.read(sys.stdin.fileno(), 1)
        stop.set()

    def report(message: object) -> None:
        pickle.dump(message, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()

    threading.Thread(target=await_end, daemon=True).start()
    try:
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(_serve(config, report, stop))
    except InputError as error:
        report(error)
    except BrokenPipeError:  # the parent was killed
        os._exit(1)


if __name__ == "__main__":
    main()
