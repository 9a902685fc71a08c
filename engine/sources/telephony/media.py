"""One audio stream of a recording session: its port, its keys and its reports."""

from collections.abc import Callable

from engine.sources.telephony.addresses import Address
from engine.sources.telephony.limits import STREAMS, MalformedError
from engine.sources.telephony.payloads import Codec
from engine.sources.telephony.ports import Receiver
from engine.sources.telephony.reports import Reception
from engine.sources.telephony.rtp import Packet, is_rtcp
from engine.sources.telephony.sdp import Media
from engine.sources.telephony.srtp import SrtpContext
from engine.sources.telephony.stream import RtpStream
from engine.units import RATE_HZ


class MediaLine:
    """This server's end of an `m=` line that offers audio, whether or not it was accepted."""

    def __init__(
        self, offer: Media, name: bytes, on_packet: Callable[["MediaLine", Packet | None, float], None]
    ) -> None:
        """`on_packet` gets None for anything but RTP that shows that the client is there."""
        self.receiver = Receiver(self._on_packet, self._on_control, self._decrypt)
        self.port = 0
        """0 if it was declined."""
        self.stream: RtpStream | None = None
        """Where its packets go, while a call hears it."""
        self.codecs: dict[int, Codec] = {}
        self.srtp: SrtpContext | None = None
        self._pass_on, self._reception = on_packet, Reception(name)
        self._report_to: Address | None = None
        self.offer = offer
        self.take_offer(offer)

    @property
    def sending(self) -> bool:
        return self.offer.sending and self.port != 0

    @property
    def refusal(self) -> str | None:
        return None if self.port else self.offer.obstacle or f"session has more than {STREAMS} streams"

    def take_offer(self, offer: Media) -> None:
        if (offer.address, offer.rtcp_port) != (self.offer.address, self.offer.rtcp_port):
            self._report_to = None
        self.offer = offer
        self.codecs |= offer.codecs  # packets in the old codec may still be on their way
        if self.srtp and offer.crypto:
            self.srtp.rekey(offer.crypto)
        else:
            self.srtp = SrtpContext(offer.crypto) if offer.crypto else None

    def report(self, now: float) -> tuple[bytes, Address] | None:
        """It goes only to a peer that has been heard from, so that an offer cannot aim it at anyone else."""
        if not (self.port and self.offer.rtcp_port and self._report_to):
            return None
        report = self._reception.report(now)
        return self.srtp.encrypt_report(report) if self.srtp else report, self._report_to

    def _decrypt(self, data: bytes) -> bytes | None:
        try:
            return self.srtp.decrypt(data) if self.srtp else data
        except MalformedError:
            if self.stream and not is_rtcp(data):
                self.stream.cannot_hear("SRTP packets cannot be decrypted")
            raise

    def _on_packet(self, packet: Packet, source: Address, now: float) -> None:
        if self._report_to is None and source == self.offer.address:
            self._report_to = source[0], self.offer.rtcp_port
        codec = self.codecs.get(packet.payload_type)
        self._reception.take_packet(packet, codec.ticks * RATE_HZ if codec and codec.decoder else 0, now)
        self._pass_on(self, packet, now)

    def _on_control(self, data: bytes, source: Address, now: float) -> None:
        if is_rtcp(data):
            self._report_to = source
            self._reception.take_control(data, now)
        self._pass_on(self, None, now)
