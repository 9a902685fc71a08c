"""Addresses and ports as users write them, and who may send."""

import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from ipaddress import ip_address, ip_network

from engine.errors import InputError

Address = tuple[str, int]

_LOOPBACK = ("127.0.0.0/8", "::1")


def parse_address(text: str) -> Address:
    match = re.fullmatch(r"(?:(?:\[([^\]]+)\]|([^:\s]*)):)?([0-9]{1,5})", text.strip())
    if not match or int(match[3]) > 65535:
        raise InputError(f"{text!r} is not an address to listen on: write PORT, HOST:PORT or [IPV6]:PORT")
    host = match[1] or match[2] or "localhost"
    return ("127.0.0.1" if host == "localhost" else host), int(match[3])


def format_address(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def parse_media_ports(text: str) -> range:
    """The even ports for RTP, each with room for RTCP above it."""
    match = re.fullmatch(r"([0-9]{1,5})\s*[-–]\s*([0-9]{1,5})", text.strip())
    first, last = (int(match[1]), int(match[2])) if match else (0, 0)
    ports = range(first + first % 2, last, 2)
    if not ports or first < 1024 or last > 65535:
        raise InputError(f"{text!r} is not a range of media ports: write FIRST-LAST, between 1024 and 65535")
    return ports


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


@contextmanager
def binding(text: str) -> Iterator[Address]:
    """The address that a user wrote, with its host looked up. A failure to bind it becomes an `InputError`."""
    host, port = parse_address(text)
    try:
        yield str(socket.getaddrinfo(host, port, family_of(host))[0][4][0]), port
    except (OSError, UnicodeError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0]
        raise InputError(f"cannot listen on {text}: {cause}") from error


def bind_udp(address: Address) -> socket.socket:
    udp = socket.socket(family_of(address[0]), socket.SOCK_DGRAM)
    try:
        if udp.family == socket.AF_INET6:
            udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 21)
        udp.setblocking(False)
        udp.bind(address)
    except OSError:
        udp.close()
        raise
    return udp


def own_host(bound: str, peer: Address) -> str:
    """The address at which a peer can reach a socket, which may be bound to all of them."""
    if not ip_address(bound).is_unspecified:
        return bound
    with socket.socket(family_of(bound), socket.SOCK_DGRAM) as probe:
        probe.connect(peer)  # only consults the routing table
        return str(probe.getsockname()[0])


class AllowList:
    """The peers that may send: loopback, and the addresses and networks given."""

    def __init__(self, peers: Iterable[str]) -> None:
        self._networks = []
        for peer in (*_LOOPBACK, *peers):
            try:
                self._networks.append(ip_network(peer.strip(), strict=False))
            except ValueError:
                raise InputError(f"cannot allow {peer!r}: write an IP address, or a network as 10.0.0.0/24") from None
        self.allows = lru_cache(1024)(self._allows)

    def _allows(self, host: str) -> bool:
        return any(ip_address(host) in network for network in self._networks)
