"""SIP over UDP, TCP and TLS."""

import asyncio
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.sources.telephony.addresses import Address, bind_udp, family_of, own_host
from engine.sources.telephony.limits import CONNECTIONS, MESSAGE_BYTES, MalformedError
from engine.sources.telephony.outbox import Outbox, PhoneCounter
from engine.sources.telephony.ports import Gate
from engine.sources.telephony.signalling import Signalling, SipLink
from engine.sources.telephony.sip import PING, Framer

_PATIENCE_SECONDS = 30.0  # for a handshake, or the rest of a message


def tls_context(certificate: str, key: str, client_ca: str) -> ssl.SSLContext:
    if not certificate:
        raise InputError("SIP over TLS needs a certificate")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    files = " and ".join(filter(None, (certificate, key)))
    with _loading(files, "it must be a PEM certificate with its own unencrypted key"):
        # Without a password, OpenSSL would ask the terminal for one.
        context.load_cert_chain(Path(certificate).expanduser(), Path(key).expanduser() if key else None, password="")
    if client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        with _loading(client_ca, "it must hold PEM certificates"):
            context.load_verify_locations(Path(client_ca).expanduser())
    return context


@contextmanager
def _loading(files: str, advice: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLError as error:
        raise InputError(f"cannot use {files}: {advice}") from error
    except OSError as error:
        raise InputError(f"cannot read {files}: {error.strerror}") from error


class Transports:
    """The UDP, TCP and TLS sockets that SIP arrives on."""

    def __init__(self, signalling: Signalling, gate: Gate, outbox: Outbox) -> None:
        self._signalling, self._gate, self._outbox = signalling, gate, outbox
        self._loop = asyncio.get_running_loop()
        self._listeners: list[socket.socket] = []
        self._connections: dict[asyncio.Task[None], float] = {}
        """With the time at which each was last heard."""

    def listen_udp(self, address: Address) -> None:
        self._watch(udp := bind_udp(address), self._read_datagram, udp)

    def listen_tcp(self, address: Address, tls: ssl.SSLContext | None = None) -> Address:
        listener = socket.create_server(address, family=family_of(address[0]))
        listener.setblocking(False)
        self._watch(listener, self._accept, listener, tls)
        return listener.getsockname()[:2]

    def close(self) -> None:
        for listener in self._listeners:
            self._loop.remove_reader(listener)
            listener.close()

    def _watch(self, listener: socket.socket, reader: Any, *arguments: object) -> None:
        self._listeners.append(listener)
        self._loop.add_reader(listener, reader, *arguments)

    def _read_datagram(self, udp: socket.socket) -> None:
        def send(data: bytes, to: Address) -> None:
            with suppress(OSError):  # the client asks again
                udp.sendto(data, to)

        with suppress(OSError):  # such as Windows' report that an earlier response met a closed port
            data, peer = udp.recvfrom(1 << 16)
            if self._gate.admits(peer[0]):
                host, port = udp.getsockname()[:2]
                link = SipLink("udp", peer[:2], (own_host(host, peer), port), send)
                self._signalling.receive(data, link, time.monotonic())

    def _accept(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        try:
            connection, peer = listener.accept()
        except OSError:
            return
        if not self._gate.admits(peer[0]):  # before a byte of it is read, TLS included
            connection.close()
            return
        if len(self._connections) >= CONNECTIONS:
            self._outbox.note(PhoneCounter.OVER_LIMIT, "closed the longest-silent connection: too many are open")
            oldest = min(self._connections, key=self._connections.__getitem__)
            del self._connections[oldest]
            oldest.cancel()
        task = self._loop.create_task(self._serve(connection, peer[:2], tls))
        self._connections[task] = time.monotonic()
        task.add_done_callback(lambda _: self._connections.pop(task, None))

    async def _serve(self, connection: socket.socket, peer: Address, tls: ssl.SSLContext | None) -> None:
        reader = asyncio.StreamReader()
        try:
            transport, _ = await self._loop.connect_accepted_socket(
                lambda: asyncio.StreamReaderProtocol(reader),
                connection,
                ssl=tls,
                ssl_handshake_timeout=_PATIENCE_SECONDS if tls else None,
            )
        except OSError as error:
            why = getattr(error, "reason", None) or "the connection closed"
            self._outbox.note(PhoneCounter.MALFORMED_SIP, f"the TLS handshake with {peer[0]} failed: {why}")
            return

        def send(data: bytes, _: Address) -> None:
            if transport.get_write_buffer_size() > MESSAGE_BYTES:  # the peer reads nothing
                transport.abort()
            elif not transport.is_closing():
                transport.write(data)

        try:
            await self._read(reader, SipLink("tls" if tls else "tcp", peer, connection.getsockname()[:2], send))
        except MalformedError as error:
            self._outbox.note(PhoneCounter.MALFORMED_SIP, f"closed a connection from {peer[0]}: {error}")
        except OSError:
            pass  # its calls go on, and the client connects again when it has something to say
        finally:
            transport.abort()

    async def _read(self, reader: asyncio.StreamReader, link: SipLink) -> None:
        framer, task = Framer(), asyncio.current_task()
        while True:
            try:
                data = await asyncio.wait_for(reader.read(1 << 14), _PATIENCE_SECONDS if framer.mid_message else None)
            except TimeoutError:
                raise MalformedError("a SIP message was never finished") from None
            if not data or task not in self._connections:
                return
            self._connections[task] = now = time.monotonic()
            for message in framer.feed(data):
                if message == PING:
                    link.send(b"\r\n", link.peer)  # RFC 5626
                else:
                    self._signalling.receive(message, link, now)
            await asyncio.sleep(0)  # a full buffer would otherwise never yield to the media
