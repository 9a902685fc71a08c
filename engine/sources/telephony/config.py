"""What the phone system listens on, and for whom. Quick to import, and all of it can be stored as JSON."""

from dataclasses import dataclass

from engine.schema.voices import Sides


@dataclass(frozen=True)
class PhoneConfig:
    """The phone system's settings.

    An address is `PORT`, `HOST:PORT` or `[IPV6]:PORT`; a port alone binds to loopback, and empty is off.
    """

    siprec: str = ""
    """SIP over UDP and TCP."""
    siprec_tls: str = ""
    certificate: str = ""
    """The path of a PEM file, as is `key`, which may be empty if the certificate's file holds the key too."""
    key: str = ""
    client_ca: str = ""
    """A PEM file of authorities. With it, a TLS client must show a certificate that one of them has signed."""
    rtp: str = ""
    """Plain RTP, with no signalling."""
    media_ports: str = "20000-20999"
    """For SIPREC's streams."""
    allow: tuple[str, ...] = ()
    """Addresses and networks that may send, besides loopback."""
    operators: tuple[str, ...] = ()
    """Patterns for the centre's own numbers and SIP addresses, such as `41??` or `*@psap.example`."""
    caller_stream: int | None = None
    """Which is the caller's, counted from 0, of a session's several streams."""
    sides: Sides = Sides.UNKNOWN
    """Who is heard on a call's only stream, where the metadata does not tell."""

    @property
    def enabled(self) -> bool:
        return bool(self.siprec or self.siprec_tls or self.rtp)
